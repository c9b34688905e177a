"""Working out a teacher's settings from its files."""

from pathlib import Path

import numpy as np

from nearsay.fitting.model_files import TOKENIZER, settings_in
from nearsay.spaces.fit_options import MOST_TOKENS, POOLINGS, Recipe


def declared_recipe(folder: Path, recipe: Path) -> Recipe:
    """Read the settings that a model's files declare. The pooling is None if they name none.

    `folder` holds the model, and `recipe` is the folder with its sentence-transformers files.
    """
    reading = settings_in(recipe / "sentence_bert_config.json")
    pooling = settings_in(min(recipe.glob("*_Pooling/config.json"), default=recipe / "1_Pooling/config.json"))
    prompting = settings_in(recipe / "config_sentence_transformers.json")
    bounds = (
        reading.get("max_seq_length"),
        settings_in(folder / "tokenizer_config.json").get("model_max_length"),
        settings_in(folder / "config.json").get("max_position_embeddings"),
    )
    known = [*filter(None, bounds)] or [(settings_in(folder / TOKENIZER).get("truncation") or {}).get("max_length")]
    named = pooling.get("pooling_mode") or [key.removeprefix("pooling_mode_") for key, on in pooling.items() if on]
    modes = {name.removesuffix("_tokens").removesuffix("_token") for name in np.atleast_1d(named)}
    return Recipe(
        teacher_pooling=",".join(mode for mode in POOLINGS if mode in modes) or None,
        teacher_length=int(min([MOST_TOKENS, *filter(None, known)])),
        teacher_prompt=(prompting.get("prompts") or {}).get(prompting.get("default_prompt_name")) or "",
        teacher_pool_prompt=pooling.get("include_prompt", True),
        teacher_lower_case=bool(reading.get("do_lower_case")),
    )


def layers_after_pooling(recipe: Path) -> set[str]:
    """Return the kinds of layer, such as Dense, that change a text's vector after its token vectors are pooled."""
    layers = {module["type"].rpartition(".")[2] for module in settings_in(recipe / "modules.json")}
    return layers - {"Transformer", "Pooling", "Normalize"}
