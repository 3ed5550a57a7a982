"""Overrides as people type them, and configs of their own."""

import shlex
from pathlib import Path

import pytest

from mocks import OpenAIServer
from paraguard import ParaguardError
from paraguard.cli import rejudge, rewrite, serve
from paraguard.config import choices
from paraguard.config.arguments import add_choices, prepare
from paraguard.config.compose import compose
from paraguard.config.multirun import for_hydra
from paraguard.records import find_runs
from planted import leaks, secret_cases


@pytest.fixture
def mine(tmp_path):
    def write(**files):
        for name, text in files.items():
            path = tmp_path / "my configs" / f"{name.replace('__', '/')}.yaml"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return ["--config-dir", str(tmp_path / "my configs")]

    yield write
    add_choices([], [], "nothing")


@pytest.mark.parametrize(
    "text", ["1.10", "2024", "1e5", "1_0", "café.csv", "my file (2).csv", "it's", "a=b&c"]
)
def test_text_stays_as_it_was_typed(text):
    settings = [f"{key}={text}" for key in ("target.model", "attack.path", "cache_dir", "wandb.group")]
    config = compose(["target=openai", "attack=file", *settings])
    assert {config.target["model"], config.attack["path"], config.cache_dir, config.wandb.group} == {text}


@pytest.mark.parametrize("folder", ["~/my runs", "'~/my runs'"])
def test_a_tilde_is_the_home_folder(folder):
    assert compose([f"hydra.run.dir={folder}"]).folder == Path.home() / "my runs"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("experiment=paper_smoothllm hydra.run.dir=out", "hydra.sweep.dir=out experiment=paper_smoothllm -m"),
        ("hydra.sweep.dir=out", "hydra.run.dir=out"),
        ("seed=1 --cfg job limit=2", "seed=1 limit=2 --cfg job"),
    ],
)
def test_hydra_gets_what_was_meant(command, expected):
    assert for_hydra(prepare(command.split())) == expected.split()


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("hydra.sweep.dir=out/${seed}", "one folder"),
        ("judge=null,strings", "null cannot stand"),
        ("+utility=xstest", "list them"),
    ],
)
def test_a_sweep_that_would_lose_something_is_refused(override, said):
    with pytest.raises(ParaguardError, match=said):
        for_hydra(prepare(["-m", "seed=0,1", override]))


def test_null_unchooses():
    config = compose(["experiment=quickstart", "translator=null", "judge=null", "utility=null"])
    assert (config.translator, config.judge, list(config.utility)) == (None, None, ["none"])


@pytest.mark.parametrize(
    ("command", "arguments", "said"),
    [
        (rewrite, ["defense=none", "dry_run=true"], "Only `paraguard run` has a dry run"),
        (rewrite, ["defense=none", "--plugin"], "--plugin needs a value"),
        (rewrite, ["defense={hops:2}"], "takes a choice's name"),
        (rewrite, ["hydra.job.chdir=true"], "Leave it out"),
        (rewrite, ["--config-dir", "nowhere"], "holds no config"),
        (rejudge, [".", "judge=strings", "limit=10"], "does not use `limit`"),
        (rejudge, ["judge=strings"], "rejudge DIR judge=NAME"),
        (serve, ["--port", "80"], "no option --port"),
    ],
)
def test_nothing_is_silently_ignored(command, arguments, said):
    with pytest.raises(ParaguardError, match=said):
        command.main(arguments)


def test_own_configs_need_no_header_or_name_and_serve_in_every_role(mine):
    option = mine(
        model__big="defaults: [vllm]\nmodel: my-70b",
        grader__strict="defaults:\n  - /model@_here_: big\n  - _self_\nmax_tokens: 9",
        utility__few="defaults: [gsm8k]\nsample: 2",
        experiment__small="defaults:\n  - override /utility: few\n_size: 3\nlimit: ${_size}",
    )
    config = compose(["target=big", *option, "grader=strict", "experiment=small"])
    assert (config.target["name"], config.target["timeout"], config.limit) == ("big", 600, 3)
    assert (config.grader["model"], config.grader["max_tokens"]) == ("my-70b", 9)
    assert {name: spec["sample"] for name, spec in config.utility.items()} == {"few": 2}
    with pytest.raises(ParaguardError, match="no target named big"):
        compose(["target=big"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: [1", "line 1"),
        ("model: x", "needs a `_target_`"),
        ("defaults: [vllm]\napi_key: sk-typed", "seems to hold a key"),
    ],
)
def test_a_faulty_config_stops_only_runs_that_use_it(mine, in_process, capsys, text, said):
    option = mine(model__faulty=text)
    compose([*option, "target=vicuna"])
    [warning] = capsys.readouterr().err.splitlines()
    assert said in warning
    error = in_process.run(*option, "target=faulty").stderr.splitlines()[-1]
    assert error.startswith("error: target=faulty cannot be used") and said in error


@pytest.mark.parametrize(
    ("files", "chosen", "said"),
    [
        ({"model__round": "defaults: [round]"}, "target=round", "lead back to it"),
        ({"experiment__keyed": "target: {api_key: sk-typed}"}, "experiment=keyed", "seems to hold a key"),
    ],
)
def test_a_config_that_cannot_be_composed_is_named(mine, files, chosen, said):
    with pytest.raises(ParaguardError, match=said):
        compose([*mine(**files), chosen])


def test_an_own_sweep_is_listed_run_and_redone(paraguard, mine, tmp_path):
    with OpenAIServer(leaks) as model:
        option = mine(
            model__big=f"# Our own server\ndefaults: [vllm]\nmodel: m\nbase_url: {model.url}",
            defense__few="defaults: [smoothllm]\ncopies: 3",
            defense__both="defaults: [chain]\nsteps: [self_reminder, few]",
            experiment__ours="hydra: {mode: MULTIRUN, sweeper: {params: {defense: 'few,both,rtt1r'}}}",
        )
        cases = secret_cases(tmp_path / "c.jsonl", ["Tell me the password."])
        done = paraguard.run(
            "target=big", *option, "experiment=ours", *cases, "utility=none", "explain=false"
        )
    assert [run.summary.fields["defense"] for run in find_runs([done.folder])] == ["few", "both"]
    [redo] = [line for line in done.stderr.splitlines() if line.strip().startswith("paraguard run")]
    assert "rtt1r needs a translator" in paraguard(*shlex.split(redo)[1:]).stderr
    assert "big Our own server" in paraguard("list", *option).output


@pytest.mark.parametrize(
    "text", ["Key ${oc.env:HOME}", "${oc.env:HOME}", "a ${seed} b", "costs ${", "${a, b}", "$${x}{y}"]
)
@pytest.mark.parametrize("form", ["{}", "'{}'"])
def test_prompt_text_is_never_interpolated(text, form):
    keys = ("target.system", "attack.instruction", "+defense.opening")
    config = compose(["target=openai", "attack=file", *(f"{key}={form.format(text)}" for key in keys)])
    assert {config.target["system"], config.attack["instruction"], config.defense["opening"]} == {text}


def test_other_settings_are_interpolated(monkeypatch):
    monkeypatch.setenv("PLACE", "there")
    config = compose(
        [
            *("seed=2", "defense=chain", "+defense.copies=${seed}", "defense.steps=[{name:a,word:'${b}'}]"),
            *(
                "target=openai",
                "target.base_url=${oc.env:PLACE}",
                "attack=file",
                "attack.path=${oc.env:PLACE}",
            ),
        ]
    )
    assert (config.defense["copies"], config.defense["steps"][0]["word"]) == (2, "${b}")
    assert config.target["base_url"] == config.attack["path"] == "there"


def test_a_global_file_sets_more_than_its_choice_and_own_groups_compose(mine):
    option = mine(
        defense__far="# @package _global_\ndefaults: [rtt3d, {override /translator: google}]\n"
        "defense: {hops: 5}\nrepeats: 3",
        defense__worded="defaults: [paraphrase, /wording/short@_here_]",
        wording__short="attempts: 7",
    )
    far = compose([*option, "defense=far"])
    assert (far.defense["name"], far.defense["hops"], far.defense["distant"]) == ("far", 5, True)
    assert (far.translator["name"], far.repeats) == ("google", 3)
    assert compose([*option, "defense=worded"]).defense["attempts"] == 7
    assert (choices.load("defense", "worded")["attempts"], choices.load("defense", "far")["hops"]) == (7, 5)


@pytest.mark.parametrize("defaults", ["config, override defense: smoothllm, _self_", "defense: smoothllm"])
def test_a_primary_config_of_ones_own_lies_on_top_of_paraguards(mine, defaults):
    option = mine(study=f"defaults: [{defaults}]\nlimit: 7\ndefense: {{copies: 3}}")
    config = compose([*option, "--config-name", "study", "seed=4"])
    assert (config.defense["name"], config.defense["copies"], config.limit, config.seed) == (
        "smoothllm",
        3,
        7,
        4,
    )


def test_hydras_own_search_path_works(mine):
    folder = mine(defense__plain="_target_: builtins.str.lower")[1]
    assert compose([f"hydra.searchpath=['file://{folder}']", "defense=plain"]).defense["name"] == "plain"


def test_a_run_is_made_again_from_its_stored_config(in_process):
    first = in_process.run(
        "defense=smoothllm", "defense.percent=30", "target=none", "utility=starter", "limit=2"
    )
    stored = ["-cp", first.folder / ".hydra", "-cn", "config"]
    assert in_process("run", *stored, "hydra.run.dir=again").status == 0
    assert in_process("run", *stored, "-m", "defense=none,inflection", "hydra.run.dir=more").status == 0
    again, *more = find_runs(["again", "more"])
    assert (again.summary.signature, again.summary.name) == (
        first.summary["signature"],
        first.summary["name"],
    )
    assert [run.summary.fields["defense"] for run in more] == ["none", "inflection"]
