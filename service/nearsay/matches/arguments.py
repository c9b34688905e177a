"""The arguments of `match`."""

from collections.abc import Mapping
from typing import Annotated, Self

from psycopg import sql
from pydantic import AfterValidator, Field, model_validator

from nearsay import limits
from nearsay.corpora.keys import require_key, require_passing, texts_of
from nearsay.corpora.revisions import find_filled_corpus
from nearsay.errors import InputError
from nearsay.jobs.kinds import JobArguments
from nearsay.search.options import predicate_of
from nearsay.store.transaction import Transaction


class Arguments(JobArguments):
    left: str = Field(description="The corpus whose texts are looked up.")
    right: str | None = Field(None, description="The corpus in which they are looked up. With none, `left` is grouped.")
    k: int = Field(1, ge=1, le=limits.MATCHES_A_TEXT, description="How many matches for each text.")
    one_to_one: bool = False
    min_score: float = Field(0, ge=0, le=1)
    within: str | None = Field(None, description="A metadata key whose value a match must share.")
    explain: bool = False
    where: dict[str, object] | None = Field(None, description="A filter on the metadata of the left texts.")
    fields: Annotated[list[str], AfterValidator(lambda keys: [*dict.fromkeys(keys)])] = Field(
        [], max_length=limits.MATCHED_FIELDS, description="Metadata keys, each of which is compared on its own."
    )
    min_probability: float | None = Field(None, ge=0, le=1, description="By default 0, or 0.5 for one list.")
    space: str | None = Field(None, description="The space that judges meaning, if not the default one.")

    @classmethod
    def among(cls, options: Mapping[str, object]) -> Self:
        """Pick the arguments from a stored result's options."""
        return cls.model_validate({name: options[name] for name in cls.model_fields if name in options})

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.one_to_one and self.k > 1:
            raise InputError(f"k is {self.k}, but one-to-one gives each text one match; leave out one of the two")
        if self.right is None and (self.one_to_one or self.k > 1 or self.min_score):
            raise InputError("-k, --one-to-one and --min-score need two corpora; for one, use --min-probability")
        return self

    @property
    def metadata_keys(self) -> list[str]:
        return self.fields if self.within is None else [*self.fields, self.within]

    @property
    def values(self) -> str:
        """SQL for the array of a text `t`'s values: its text, its fields, and then its value of `within`, if any."""
        of_keys = (f", coalesce(metadata ->> {sql.quote(key)}, '')" for key in self.metadata_keys)
        return f"ARRAY[text{''.join(of_keys)}]"

    def check(self, tx: Transaction) -> None:
        for name in (self.left, self.right) if self.right is not None else (self.left,):
            texts = texts_of(find_filled_corpus(tx, name))
            for key in self.metadata_keys:
                require_key(tx, texts, key, f"corpus {name!r}")
            measured = f"array_to_string({self.values}, '')" if self.fields else "text"
            size = tx.value(int, f"SELECT sum(octet_length({measured})) FROM {texts} t")
            if size > limits.MATCHED_BYTES:
                raise InputError(
                    f"corpus {name!r} has {size:,} bytes to compare, over the {limits.MATCHED_BYTES:,} that can be "
                    "matched; split it, or index it and use `search --queries`"
                )
        left = texts_of(find_filled_corpus(tx, self.left))
        require_passing(tx, left, self.where or (), predicate_of(tx, self.where), f"corpus {self.left!r}")
