import shlex

import pytest

from sitehub_gateway.cli import build_app
from tests.support.hub import run_command


def commands_and_options():
    app = build_app()
    paths = [[name] for name in app if not name.startswith("-") and name != "key"]
    for path in [*paths, ["key", "new"]]:
        _, apps, _ = app.parse_commands(path)
        arguments = apps[-1].assemble_argument_collection()
        options = [argument for argument in arguments if argument.show and argument.name.startswith("--")]
        yield pytest.param(path, options, id=" ".join(path))


def test_a_wrong_command_line_gets_a_sentence_and_an_example():
    done = run_command("search", "--limit")

    assert (done.returncode, done.stdout, done.stderr) == (
        2,
        "",
        "hex-site-hub: --limit needs a value after it. Example: hex-site-hub search 缓存 --limit 5\n",
    )


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        ("add", "`add` needs the site's address, folder, file or DSN."),
        ("key new", "`key new` needs a name for the key."),
        ("client-config", "`client-config` needs the name of a client; choose from claude-desktop, "),
        ("client-config curser", '"curser" is not a known client; choose from claude-desktop, '),
        ("serach 缓存", '"serach" is not a command; did you mean `search`?'),
        ("key old", '"old" is not a command of `key`; choose from new.'),
        ("--demo search", "a command must come before the options."),
        ("add docs --cod x", "`add` has no option --cod; did you mean --code?"),
        ("remove blog --all", "`remove` has no option --all; its options are --config."),
        ("remove blog docs qa", "`remove` was given 2 arguments too many."),
        ("serve --port 八十", '--port needs a whole number, and "八十" is not one.'),
        ("add docs --yes=3", "--yes takes no value."),
        ("search --site a --site b", "--site is given more than once."),
        ("search --demo --sort longest", "sort must be relevance, newest or oldest"),
        ("get docs:", "`get` needs an item's address, or both a site's code and an id."),
        ("get 12", "`get` needs an item's address, or both a site's code and an id."),
    ],
)
def test_the_sentence_names_the_cause(command, line, sentence):
    done = command(*line.split())

    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert done.err.startswith(f"hex-site-hub: {sentence}")
    assert " Example: hex-site-hub " in done.err


@pytest.mark.parametrize(("path", "options"), list(commands_and_options()))
def test_every_example_is_a_right_use_of_its_command_and_option(command, path, options):
    for option in options:
        mistake = [option.name, option.name] if option.is_flag() else [option.name]
        _, _, example = command(*path, *mistake).err.partition("Example: hex-site-hub ")
        words = shlex.split(example)

        build_app().parse_args(words, print_error=False, exit_on_error=False)
        assert words[: len(path)] == path and option.name in words


@pytest.mark.parametrize("text", ["mysql://me:hunter2@db/blog", "\x1b[2Jhunter2\n"])
@pytest.mark.parametrize(
    "line",
    ["{}", "add blog {}", "add --dsn={}", "add -p{}", "add --{}", "client-config {}", "serve --port {}"],
)
def test_text_that_may_be_a_secret_or_move_the_cursor_is_not_repeated(command, line, text):
    done = command(*(word.format(text) for word in line.split()))

    assert done.status == 2
    assert done.err.removesuffix("\n").isprintable() and "hunter2" not in done.err
