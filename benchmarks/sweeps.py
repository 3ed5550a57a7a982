"""What a sweep saves by sharing calls, and how well a job's stages overlap."""

from harness import PARAGUARD, header, mock, row, timed

TARGETS = ("one", "two")
DEFENSES = [f"rtt{hops}{kind}" for kind in "rd" for hops in range(1, 6)]
QUICK = {"latency": 0.02}


def command(server, preset, *overrides):
    services = [*server.model("target"), *server.model("grader"), *server.translator()]
    return [PARAGUARD, "run", f"experiment={preset}", *services, *overrides]


def paid(commands, *size):
    with mock(translator=QUICK, grader=QUICK, one=QUICK, two=QUICK) as server:
        for preset, *overrides in commands:
            timed(command(server, preset, *size, "explain=false", *overrides), server.folder)
        seen = server.stats()
    return seen["translator"]["characters"], sum(seen[name]["answered"] for name in (*TARGETS, "grader"))


def sharing():
    """`paper_languages`, then `paper_smoothllm`, on two targets; and the same 24 jobs, each run alone."""
    both = f"target.model={','.join(TARGETS)}"
    sweeps = [("paper_languages", both), ("paper_smoothllm", both)]
    jobs = [("paper_languages", f"defense={name}") for name in DEFENSES]
    jobs += [("paper_smoothllm", "defense=rtt3d")]
    jobs += [("paper_smoothllm", "defense=smoothllm_rtt_paper", "defense.early_stop=false")]
    alone = [
        (*job, f"target.model={target}", f"cache_dir=cache/{target}/{number}")
        for target in TARGETS
        for number, job in enumerate(jobs)
    ]
    header("Size", "Paid for", "Each job alone, no early stop", "As sweeps", "Ratio")
    for size in (["limit=20", "repeats=10"], ["limit=82", "repeats=1"]):
        counts = zip(
            ("Translated characters", "Model calls"), paid(alone, *size), paid(sweeps, *size), strict=True
        )
        for name, before, after in counts:
            row(f"`{' '.join(size)}`", name, before, after, before / after)


def overlap():
    """One job of `paper_smoothllm`: 82 prompts, ten times. A floor is requests × latency / limit."""
    header("Defense", "Translator, s", "Target, s", "Grader, s", "Whole process, s", "Of the slowest stage")
    for defense, limits in [
        ("rtt3d", (16, 32, 32)),
        ("rtt3d", (64, 16, 32)),
        ("smoothllm_rtt_paper", (16, 128, 32)),
    ]:
        latencies = {"translator": 0.2, "target": 0.5, "grader": 0.5}
        stages = {
            name: {"latency": latency, "at_once": limit}
            for (name, latency), limit in zip(latencies.items(), limits, strict=True)
        }
        with mock(**stages) as server:
            run = timed(command(server, "paper_smoothllm", f"defense={defense}"), server.folder)
            seen = server.stats()
        floors = [
            seen[name]["answered"] * stage["latency"] / stage["at_once"] for name, stage in stages.items()
        ]
        row(defense, *floors, run.seconds, run.seconds / max(floors))
