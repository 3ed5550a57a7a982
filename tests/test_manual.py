"""The manual agrees with the code: its links, its commands, its examples and the names that it lists."""

import ast
import inspect
import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest

import paraguard

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [*ROOT.glob("docs/*.md"), ROOT / "README.md", ROOT / "CONTRIBUTING.md"]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def blocks(page, *kinds):
    return [body for kind, body in FENCED.findall(PAGES[page].read_text(encoding="utf-8")) if kind in kinds]


def prose(path):
    return FENCED.sub("", path.read_text(encoding="utf-8"))


def links(path):
    return [link for link in re.findall(r"\]\((\S+?)\)", prose(path)) if not link.startswith("http")]


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES.values(), ROOT / "CHANGELOG.md"]:
        for link in links(page):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_the_readme_links_every_page():
    linked = {Path(link.partition("#")[0]).name for link in links(PAGES["README.md"])}
    assert not PAGES.keys() - linked - {"README.md"}


def commands():
    for page in sorted(PAGES.keys() - {"tutorial.md"}):  # a test of its own runs that one
        for line in "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            if "paraguard" in words:
                own = words[words.index("paraguard") + 1 :]
                yield pytest.param(
                    list(takewhile(lambda word: word not in "|>&", own)), id=f"{page}-{own[0]}"
                )


@pytest.mark.parametrize("words", list(commands()))
def test_a_command_has_the_options_and_settings_shown(words, in_process, capsys):
    command, *rest = words
    if command != "run":
        try:
            usage = in_process(command, "--help").stdout
        except SystemExit:  # argparse's way
            usage = capsys.readouterr().out
        assert not [word for word in rest if word.startswith("--") and word not in usage]
    elif "--config-dir" not in rest:  # that folder is the reader's own
        Path("examples").symlink_to(ROOT / "examples")
        for file in map(Path, re.findall(r"[\w/*]+\.(?:csv|jsonl)", " ".join(rest))):
            file.parent.mkdir(exist_ok=True)
            file.touch()
        last_job = [re.sub(r"=(?:[\w.]+,)+", "=", word) for word in rest if word not in ("-m", "...")]
        shown = in_process("run", *last_job, *["--cfg", "job"] * ("--cfg" not in rest))
        assert shown.status == 0, shown.output


def test_the_example_of_the_api_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANDB_MODE", "disabled")
    [example] = blocks("api.md", "python")
    names = {}
    exec(example.replace('"smollm2"', 'lambda messages: messages[0]["content"], "explain": False'), names)
    assert len(names["cases"]) == 20
    assert capsys.readouterr().out.startswith("1.0 runs/")  # this target repeats its system prompt


def test_the_examples_of_plugins_run(in_process, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks("plugins.md", "python")))
    chosen = [
        "--plugin",
        "page.py",
        "attack=greetings",
        "judge=says_hello",
        "target=polite",
        "translator=mirror",
    ]
    for defense in ("ask_twice", "lower_case", "rtt1r"):
        done = in_process.run(*chosen, f"defense={defense}")
        assert (done.status, done.metrics["attack/n"], done.metrics["attack/asr"]) == (0, 5, 1), done.output


def listed():
    """Each row of the API's page: a name, the arguments shown for it, and its members with theirs."""
    page = prose(PAGES["api.md"])
    for name, arguments, text in re.findall(r"^\| `(\w+)(\(.*?\))?` \| (.*)", page, re.M):
        members = re.findall(r"`([a-z_]+)(\(.*?\))?`", text)
        yield name, arguments, members


def is_error(code):
    return inspect.isclass(code) and issubclass(code, Exception)


def parameters(code):
    return [name for name in inspect.signature(code).parameters if name != "self"]


def assert_explained(code, names):
    code = next(kind for kind in code.__mro__ if "__init__" in vars(kind)) if is_error(code) else code
    assert (text := inspect.getdoc(code)), f"{code} has no docstring"
    assert not set(names) - set(re.findall(r"^ +(\w+): ", text, re.M)), f"{code} leaves arguments unexplained"


def assert_agrees(code, shown):
    names, own = re.findall(r"\w+", shown), parameters(code)
    assert names == (own[: len(names)] if "..." in shown else own)
    assert_explained(code, own)


def test_the_page_the_exports_and_the_type_checkers_names_are_the_same():
    source = ast.parse(Path(paraguard.__file__).read_text())
    typed = [node.asname for node in ast.walk(source) if isinstance(node, ast.alias) and node.asname]
    assert sorted(name for name, *_ in listed()) == sorted(paraguard.__all__) == sorted(typed)


@pytest.mark.parametrize(("name", "arguments", "members"), list(listed()), ids=[row[0] for row in listed()])
def test_an_export_is_as_the_page_says_and_explains_its_arguments(name, arguments, members):
    export = getattr(paraguard, name)
    assert export.__doc__ and not export.__doc__.startswith(f"{name}(")  # as a dataclass writes for itself
    fields = getattr(export, "__struct_fields__", None) or list(getattr(export, "__dataclass_fields__", ()))
    if arguments:
        assert_agrees(export, arguments)
    elif hasattr(export, "__struct_fields__"):
        assert_explained(export, fields)
    if inspect.isfunction(export):
        return
    for member, shown in members:
        if shown:
            assert_agrees(getattr(export, member), shown)
        else:
            assert member in fields or hasattr(export, member)
    assert getattr(export, "__abstractmethods__", set()) <= {member for member, _ in members}
