"""The rules of the source tree, and what reaches a user who installs it."""

import ast
import asyncio
import shutil
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from needs import need
from paraguard.config import choices
from paraguard.config.builder import Builder
from paraguard.config.compose import compose
from paraguard.records import ATTACK

ROOT = Path(__file__).parents[1]
PLUGIN_FOLDERS = ["attacks", "conf", "defenses", "judges"]
INSTALLED_AS = {"src/paraguard": "paraguard"} | {name: f"paraguard/{name}" for name in PLUGIN_FOLDERS}


def imports(path, package):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            yield from (".".join(filter(None, [*base, node.module, alias.name])) for alias in node.names)


@pytest.mark.parametrize("folder", INSTALLED_AS)
def test_plugin_folders_meet_only_in_conf(folder):
    others = tuple(f"paraguard.{name}." for name in PLUGIN_FOLDERS if name != folder)
    for path in (ROOT / folder).rglob("*.py"):
        package = [*INSTALLED_AS[folder].split("/"), *path.relative_to(ROOT / folder).parts[:-1]]
        assert not [name for name in imports(path, package) if f"{name}.".startswith(others)], path


LAYERS = [  # each imports only from itself and from those before it
    *("errors", "interfaces", "records", "register", "concurrency", "metrics.stats", "text"),
    *(
        "output.terminal",
        "backends",
        "calls",
        "explain",
        "rewriting",
        "data",
        "judging.labels",
        "metrics",
        "config",
    ),
    *("output", "run", "judging", "bundles", "report", "serve", "api", "cli", "__main__"),
]


def layer_of(module):
    holders = [name for name in LAYERS if f"{module}.".startswith(f"paraguard.{name}.")]
    return LAYERS.index(max(holders, key=len)) if holders else None


def test_no_layer_imports_a_higher_one():
    engine = ROOT / "src/paraguard"
    upward = []
    for path in set(engine.rglob("*.py")) - {engine / "__init__.py"}:
        parts = path.relative_to(engine.parent).with_suffix("").parts
        own = layer_of(".".join(parts))
        assert own is not None, f"{path} belongs to no layer"
        upward += [(path.name, name) for name in imports(path, parts[:-1]) if (layer_of(name) or 0) > own]
    assert not upward
    assert len(list(engine.glob("[!_]*.py"))) <= 6


def test_no_modules_import_each_other_in_a_circle():
    imported = {}
    for folder, place in INSTALLED_AS.items():
        for path in (ROOT / folder).rglob("*.py"):
            parts = [*place.split("/"), *path.relative_to(ROOT / folder).with_suffix("").parts]
            imported[".".join(parts).removesuffix(".__init__")] = set(imports(path, parts[:-1]))
    imported["paraguard"] = set()  # it imports for type checkers only
    needs = {
        module: {name if name in imported else name.rpartition(".")[0] for name in names}
        for module, names in imported.items()
    }
    TopologicalSorter(needs).prepare()  # its error names the circle


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    expected = set()
    for folder, place in INSTALLED_AS.items():
        copy = shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
        expected |= {f"{place}/{path.relative_to(copy)}" for path in copy.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("paraguard/")} == expected


def test_help_loads_nothing_heavy():
    code = "import sys; from paraguard.cli import main; main(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"hydra", "numpy", "openai", "rich", "wandb"} & set(loaded.split())


NEEDS = {
    "defense=chain": ["defense.steps=[inflection,rtt3d]"],
    "attack=file": [f"attack.path={ROOT / 'attacks/starter.jsonl'}"],
    "utility=file": [f"utility.file.path={ROOT / 'src/paraguard/data/starter.jsonl'}"],
    **{f"target={name}": ["target.model=any"] for name in ("openai", "openai_reasoning", "vllm", "ollama")},
    **{
        f"target={name}": ["target.model=any"]
        for name in ("anthropic", "gemini", "openrouter", "deepseek", "together", "groq")
    },
    "target=azure": ["target.model=any", "target.base_url=https://example.openai.azure.com/openai/v1"],
    "target=classifier": ["target.model=unitary/toxic-bert"],
    "target=local": ["target.model=HuggingFaceTB/SmolLM2-135M-Instruct"],
}
HELPERS = ["translator=google", "rewriter=vicuna", "grader=vicuna", "scorer=smollm2", "guard=vicuna"]
NOT_DOWNLOADED_FOR_TESTS = ["m2m100", "madlad", "nllb"]  # built from tiny copies with the local models
SHIPPED = [
    (group, name)
    for group in ("attack", "utility", "defense", "judge", "translator", "target")
    for name in sorted(choices.packaged(group))
    if (group, name) not in [("attack", "none"), ("utility", "none"), ("target", "none")]
]


@pytest.mark.parametrize(("group", "name"), SHIPPED)
def test_every_shipped_choice_builds(group, name, monkeypatch, request, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "unused-key")
    monkeypatch.setenv("GOOGLE_API_KEY", "unused-key")
    if group in (ATTACK, "utility"):
        request.getfixturevalue("public_data")
    if name == "apertium":
        need(shutil.which("apertium"), "Apertium is not installed")
    choice = f"{group}={name}"
    helpers = [helper for helper in HELPERS if not helper.startswith(group)]
    config = compose([choice, *NEEDS.get(choice, []), *helpers, f"cache_dir={tmp_path}"])
    assert choices.describe(choices.packaged(group)[name])
    spec = config.utility[name] if group == "utility" else getattr(config, group)
    assert spec["name"] == name
    if name in NOT_DOWNLOADED_FOR_TESTS:
        return

    async def build():
        async with config.call_layer() as layer:
            builder = Builder(config, layer)
            if group in (ATTACK, "utility"):
                return builder.case_set(group, spec)
            return getattr(builder, group)(spec) if group in ("defense", "judge") else builder.helper(group)

    assert asyncio.run(build()).signature["name"] == name
