"""What `space build --method fit` and `index build --fit` share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from nearsay.cli.output import note, say

_PANEL = "Fitting"


def _option(help: str, metavar: str | None = None) -> Any:
    return Option(help=help, metavar=metavar, rich_help_panel=_PANEL, show_default=False)


Fit = Annotated[bool, Option("--fit", help="First fit a space to the corpus.", rich_help_panel=_PANEL)]
Seed = Annotated[int | None, _option("The random seed of that sample; by default 0.")]


@dataclass(frozen=True)
class Options:
    """The options of a fit. Those from `teacher_revision` on override what the teacher's own files say."""

    teacher: Annotated[str | None, _option("A sentence encoder; by default MiniLM.", "MODEL|FOLDER|none")] = None
    teacher_vectors: Annotated[str | None, _option("Your own embeddings: rows of id and vector.", "FILE|SELECT")] = None
    from_url: Annotated[str | None, _option("Run that SELECT on this other database.", "URL")] = None
    allow_missing: Annotated[
        bool,
        Option("--allow-missing", help="Go on if some texts have no embedding.", rich_help_panel=_PANEL),
    ] = False
    label: Annotated[str | None, _option("Draw together the texts that share this metadata key's value.", "KEY")] = None
    sample: Annotated[int | None, _option("How many texts to learn from; by default 20,000.")] = None
    teacher_revision: Annotated[str | None, _option("A branch, tag or commit on the hub.")] = None
    teacher_pooling: Annotated[str | None, _option("How token vectors are pooled.", "mean|cls|lasttoken|...")] = None
    teacher_length: Annotated[int | None, _option("How many tokens of a text it reads, up to 512.")] = None
    teacher_prompt: Annotated[str | None, _option("Put before each text, as e5 wants 'query: '.")] = None
    teacher_pool_prompt: Annotated[bool | None, _option("Whether the prompt's tokens are pooled too.")] = None
    teacher_lower_case: Annotated[bool | None, _option("Whether it reads texts in lower case.")] = None
    teacher_runtime: Annotated[str | None, _option("By default onnx, if the model has such a file.", "onnx|torch")] = (
        None
    )

    def arguments(self) -> dict[str, Any]:
        """Return the options as a build takes them, where None means that one was not given."""
        return vars(self) | {"allow_missing": self.allow_missing or None}


def with_fit(made: Callable[[dict[str, Any]], str]) -> Callable[[dict[str, Any]], str]:
    """Extend a job's summary with a description of its fit, if it fitted a space."""

    def summary(result: dict[str, Any]) -> str:
        fit = result.get("fit", result)
        for warning in fit["warnings"] if "fit" in result else ():
            note(warning)
        *first, last = made(result), *_lines(fit)
        for line in first:
            say(line)
        return last

    return summary


def _lines(result: dict[str, Any]) -> Iterator[str]:
    if "taught" not in result:
        return
    if "teacher_pooling" in result:
        prompt = f"the prompt {result['teacher_prompt']!r}{'' if result['teacher_pool_prompt'] else ' (not pooled)'}"
        settings = ["{teacher_pooling} pooling, up to {teacher_length} tokens".format_map(result)]
        settings += [prompt] * bool(result["teacher_prompt"]) + ["lower case"] * result["teacher_lower_case"]
        revision = f" at revision {result['teacher_revision'][:12]}" if result["teacher_revision"] else ""
        teacher = f"{result['teacher']}{revision}, in {result['teacher_runtime']}"
        yield f"the teacher is {teacher}, with {', '.join(settings)}"
    taught = f"a teacher's vectors of {result['taught']:,} texts ({result['encoded']:,} newly encoded)"
    labelled = f"{result['labelled']:,} texts with {result['labels']:,} labels"
    sources = [source for source, key in ((taught, "taught"), (labelled, "labelled")) if result[key]]
    yield f"{result['space']} has {result['pairs']:,} word pairs, and learned from {' and from '.join(sources)}"
    if test := result.get("held_out"):
        before, after = test["before"], test["after"]
        yield (
            f"on {test['texts']:,} held-out texts, the top hit has the right label for {after['top_hit']:.1%}, "
            f"against {before['top_hit']:.1%} in {before['space']}; nDCG {after['ndcg']:.3f} against "
            f"{before['ndcg']:.3f} (runs {before['run']} and {after['run']})"
        )
