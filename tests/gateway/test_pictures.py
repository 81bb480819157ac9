"""`get_content(image=true)`."""

import base64
import io
import json
import random
import sqlite3
import threading
from contextlib import asynccontextmanager, closing, suppress
from http.server import BaseHTTPRequestHandler

import pytest
from PIL import Image

from tests.storage.seaweed import Seaweed
from tests.support.blogs import blog_site, post
from tests.support.http import HttpServer
from tests.support.hub import open_hub, write_config
from tests.support.thread_server import ThreadServer

pytestmark = pytest.mark.anyio


class Host(ThreadServer):
    """Serves `files`: bytes, an address to redirect to, or None to keep silent."""

    def __init__(self):
        super().__init__(Handler)
        self.url += "/"
        self.files, self.asked, self.closing = {}, [], threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(name := self.path[1:])
        file = self.server.files.get(name, b"")
        if file is None:
            self.server.closing.wait()
            return
        self.send_response(302 if isinstance(file, str) else 200 if file else 404)
        if isinstance(file, str):
            self.send_header("Location", file)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(file if isinstance(file, bytes) else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def host():
    with Host() as server:
        yield server
        server.closing.set()


other = host


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def plain(colour, size=(40, 20), mode="RGB", kind="PNG"):
    return saved(Image.new(mode, size, colour), kind)


@asynccontextmanager
async def gallery(folder, url, thumbnail=None, **settings):
    with closing(sqlite3.connect(folder / "gallery.db")) as database, database:
        database.execute("CREATE TABLE images (id INTEGER PRIMARY KEY, title, url, thumbnail_url)")
        database.execute("INSERT INTO images VALUES (1, '日落', ?, ?)", (url, thumbnail))
    async with open_hub(
        write_config(folder, {"gallery": {"dsn": "sqlite:///gallery.db", **settings}})
    ) as hub:
        yield hub


async def look(hub, site="gallery", **arguments):
    """The text's reply, and the picture if there is one."""
    result = await hub.client.call_tool(
        "get_content", {"site": site, "item_id": "1", "image": True} | arguments
    )
    text, *pictures = result.content
    assert (result.is_error, result.structured_content) == (False, None), text.text
    if not pictures:
        return json.loads(text.text), None
    [picture] = pictures
    data = base64.b64decode(picture.data)
    image = Image.open(io.BytesIO(data))
    assert (picture.mime_type, image.format) == ("image/jpeg", "JPEG")
    assert max(image.size) <= 768 and len(data) <= 150_000
    return json.loads(text.text), image


def colour_of(image):
    return tuple(round(value / 127.5) for value in image.getpixel((0, 0)))


RED, BLUE, WHITE, GREY = (2, 0, 0), (0, 0, 2), (2, 2, 2), (1, 1, 1)


@pytest.mark.parametrize("transport", ["memory", pytest.param("stdio", marks=pytest.mark.slow)])
async def test_the_thumbnail_comes_after_the_same_text_and_only_on_request(tmp_path, host, transport):
    host.files = {"small.png": plain("red"), "large.png": plain("blue")}
    async with gallery(tmp_path, "large.png", "small.png", base_url=host.url, transport=transport) as hub:
        text = await hub.call("get_content", site="gallery", item_id="1", image="false")
        assert host.asked == []
        reply, image = await look(hub)
    assert (reply, colour_of(image), image.size, host.asked) == (text, RED, (40, 20), ["small.png"])


async def test_the_original_stands_in_for_a_lost_thumbnail(tmp_path, host):
    host.files = {"large.png": plain("blue")}
    async with gallery(tmp_path, "large.png", "small.png", storage={"public_base": host.url}) as hub:
        assert colour_of((await look(hub))[1]) == BLUE


async def test_noise_is_shrunk_until_it_fits(tmp_path, host):
    noise = Image.frombytes("RGB", (768, 768), random.Random(1).randbytes(768 * 768 * 3))
    host.files = {"a": saved(noise.point(lambda value: 255 * (value > 127)))}
    async with gallery(tmp_path, "a", base_url=host.url) as hub:
        assert 300 < (await look(hub))[1].width < 768


async def test_a_photograph_is_turned_upright_and_loses_its_metadata(tmp_path, host):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "the photographer"})
    host.files = {"a": saved(Image.new("RGB", (3000, 1500)), "JPEG", exif=exif, comment="at home")}
    async with gallery(tmp_path, "a", base_url=host.url) as hub:
        _, image = await look(hub)
    assert (image.size, {"exif", "comment"} & image.info.keys()) == ((384, 768), set())


async def test_every_usual_kind_of_file_keeps_its_colour(tmp_path, host):
    files = [
        *((plain("red", kind=kind), RED) for kind in ("GIF", "WEBP", "AVIF", "BMP")),
        (plain((0, 255, 255, 0), mode="CMYK", kind="JPEG"), RED),
        (plain((0, 0, 0, 0), mode="RGBA"), WHITE),
        (saved(Image.new("P", (9, 9)), "GIF", transparency=0), WHITE),
        (plain(32768, mode="I;16"), GREY),
        (plain("blue", size=(5000, 1)), BLUE),
    ]
    async with gallery(tmp_path, "a", base_url=host.url) as hub:
        for host.files["a"], colour in files:
            assert colour_of((await look(hub))[1]) == colour


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: b"", "HTTP 404"),
        (lambda: b"<svg xmlns='http://www.w3.org/2000/svg'/>", "is not one of JPEG"),
        (lambda: plain("red", size=(900, 900))[:200], "damaged"),
        (lambda: plain(0, size=(8000, 7000), mode="1"), "over 50 million pixels"),
        (lambda: plain(0, size=(15000, 15000), mode="1"), "over 50 million pixels"),
        (lambda: bytes(21 << 20), "over the limit of 20 MB"),
        (lambda: "/a", "redirects in a loop"),
        (lambda: "http://xn--/a", "cannot be used"),
        (lambda: None, "did not come in time"),
    ],
)
async def test_a_picture_that_cannot_be_had_leaves_the_text_and_says_why(tmp_path, host, make, reason):
    host.files = {"a": make()}
    async with gallery(tmp_path, "a", base_url=host.url, timeout_s=30 if host.files["a"] else 4) as hub:
        reply, image = await look(hub)
    assert (reply["title"], image) == ("日落", None)
    assert reason in reply["hint"]


@pytest.mark.parametrize("way", ["directly", "by a redirect", "behind a login"])
async def test_a_host_is_contacted_only_if_the_settings_name_it(tmp_path, host, other, way):
    other.files, host.files = {"a": plain("red")}, {"a": f"{other.url}a"}
    url = {"directly": f"{other.url}a", "by a redirect": "a"}.get(
        way, f"http://{host.address}@{other.address}/a"
    )
    async with gallery(tmp_path, url, base_url=host.url) as hub:
        reply, image = await look(hub)
    assert (image, other.asked, "image_hosts" in reply["hint"]) == (None, [], True)

    (tmp_path / "gallery.db").unlink()
    async with gallery(tmp_path, url, base_url=host.url, image_hosts=[other.address]) as hub:
        assert colour_of((await look(hub))[1]) == RED


@pytest.mark.parametrize(("entry", "is_fetched"), [("127.0.0.1", True), ("127.0.0.1:443", False)])
async def test_a_listed_host_with_a_port_allows_no_other(tmp_path, host, entry, is_fetched):
    async with gallery(tmp_path, f"{host.url}a", image_hosts=[entry]) as hub:
        await look(hub)
    assert bool(host.asked) == is_fetched


@pytest.mark.slow
async def test_a_site_that_is_down_leaves_its_text_in_redis_and_no_picture(tmp_path, host, redis_server):
    host.files = {"a": plain("red")}
    site = blog_site(tmp_path / "blog.db", [post("图解", f"![]({host.url}a)")], base_url=host.url)
    (tmp_path / "gateway").mkdir()
    with HttpServer("site", "blog", "--config", write_config(tmp_path, {"blog": site})) as server:
        config = write_config(tmp_path / "gateway", {"blog": {"url": server.url}}, redis_url=redis_server.url)
        async with open_hub(config) as hub:
            await hub.until(lambda reply: "errors" not in reply)
            assert colour_of((await look(hub, "blog"))[1]) == RED
            with server.stopped():
                reply = await hub.until(
                    lambda reply: True, "get_content", site="blog", item_id="1", image=True
                )
    assert reply["hint"] == "No picture: the site is down, and only its text was kept."


async def test_an_articles_picture_is_the_first_of_the_page_that_is_read(tmp_path, host, other):
    host.files = {"a.png": plain("red"), "b.png": plain("blue")}
    text = f"![徽章]({other.url}x.png)\n\n![甲]({host.url}a.png)"
    text += f"\n\n## 乙\n\n<img src='{host.url}b.png'>\n\n## 丙\n\n无图。"
    site = blog_site(tmp_path / "blog.db", [post("图解", text)], image_hosts=[host.url])
    async with open_hub(write_config(tmp_path, {"blog": site})) as hub:
        pictures = [(await look(hub, "blog", section=section))[1] for section in ("", "乙")]
        reply, none = await look(hub, "blog", section="丙")
    assert ([*map(colour_of, pictures)], other.asked) == ([RED, BLUE], [])
    assert (none, reply["hint"]) == (
        None,
        "No picture: this item has none, or none in this page of its text.",
    )


@pytest.mark.slow
async def test_a_private_buckets_picture_is_fetched_by_a_signed_link(tmp_path):
    with Seaweed() as s3:
        s3.put("图片/日 落.png", plain("red"))
        async with gallery(tmp_path, "图片/日 落.png", storage=s3.settings) as hub:
            assert colour_of((await look(hub))[1]) == RED
