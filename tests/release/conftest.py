import pytest

from tests.release import observing
from tests.release.installation import CURRENT
from tests.release.snapshot import SNAPSHOTS, Snapshot

RELEASES = sorted(folder.name for folder in SNAPSHOTS.iterdir() if folder.is_dir())


@pytest.fixture(scope="package", params=RELEASES)
def snapshot(request):
    return Snapshot(SNAPSHOTS / request.param)


@pytest.fixture(scope="package")
def user_folder(snapshot, tmp_path_factory):
    """The release's hub.toml and sites, indexed by this checkout."""
    folder = snapshot.restore_user_folder(tmp_path_factory.mktemp("user"))
    observing.build_indexes(CURRENT, folder)
    return folder


@pytest.fixture(scope="package")
def gateway(snapshot, user_folder):
    with observing.server_for(CURRENT, user_folder, snapshot.keys["laptop"]) as server:
        yield server


@pytest.fixture
def site_server(snapshot, user_folder):
    """A function that returns one site's own server, to use in `with`."""
    return lambda code: observing.server_for(CURRENT, user_folder, snapshot.keys["laptop"], code)
