"""What the routines share with Python. In a `.sql` file, @name@ stands for the value as a literal."""

import json
from dataclasses import asdict, astuple

from nearsay import limits
from nearsay.algorithms import (
    cells,
    confidence,
    kernels,
    measures,
    neighbours,
    postings,
    probing,
    retrieval,
    subwords,
    voting,
    word_pairs,
)
from nearsay.analysis import languages, markup, real_text, typos
from nearsay.analysis.analyser import LATEST
from nearsay.analysis.tokens import CHARACTERS, LONGEST_WORD, STRAY_MARK, character_class
from nearsay.indexes.tables import ODD_NUMBERS
from nearsay.schedules.verdict import FAILED_FIRING

_MEASURES = {
    name: {"minimum": measure.minimum, "retrieval": type(measure.retrieval).__name__, **asdict(measure.retrieval)}
    for name, measure in measures.MEASURES.items()
}

_BLANK = r"[\t-\r \u0085\u00a0\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]*"

CONSTANTS: dict[str, object] = {
    "unassigned": f"[{character_class(CHARACTERS.unassigned)}]",
    "ignored": f"[{character_class(CHARACTERS.ignored)}]",
    "single": f"[{character_class(CHARACTERS.single)}]",
    "separator": f"[^.,'{character_class(CHARACTERS.joining + CHARACTERS.single)}]",
    "fold_from": CHARACTERS.fold_from,
    "fold_to": CHARACTERS.fold_to,
    "stray_mark": STRAY_MARK,
    "longest_word": LONGEST_WORD,
    "real_separator": f"[^.,'{character_class(CHARACTERS.joining + CHARACTERS.single)}{real_text.MARKS}]",
    "trade_marks": f"[{real_text.TRADE_MARKS}]",
    "dashes": real_text.DASHES,
    "plain_dashes": real_text.PLAIN_DASHES,
    "plain_from": real_text.PLAIN_FROM,
    "plain_to": real_text.PLAIN_TO,
    "needs_cleaning": real_text.NEEDS_CLEANING,
    "needs_mark_rules": real_text.NEEDS_MARK_RULES,
    "raw_rules": [*map(list, real_text.RAW_RULES)],
    "fold_rules": [*map(list, real_text.FOLD_RULES)],
    "mark_rules": [*map(list, real_text.MARK_RULES)],
    "loose_joint": real_text.LOOSE_JOINT,
    "inline_tag": markup.INLINE_TAG,
    "tag": markup.TAG,
    "entity": markup.ENTITY,
    "entities": json.dumps(markup.ENTITIES),
    "spelling_share": subwords.SPELLING_SHARE,
    "whole_share": subwords.WHOLE_SHARE,
    "shortest_typo": typos.SHORTEST_TYPO,
    "two_edits_from": typos.TWO_EDITS_FROM,
    "most_typos": typos.MOST_TYPOS,
    "english": languages.ENGLISH,
    "not_spelled": typos.NOT_SPELLED,
    "letter_classes": typos.LETTER_CLASSES,
    "text_start": word_pairs.START,
    "text_end": word_pairs.END,
    "measures": json.dumps(_MEASURES),
    "measure_names": ", ".join(_MEASURES),
    "blend_align": retrieval.BLEND.align,
    "blend_cosine": retrieval.BLEND.cosine,
    "k1": measures.K1,
    "b": measures.B,
    "largest_k1": measures.LARGEST_K1,
    "log_floor": measures.LOG_FLOOR,
    "score_scale": 10**measures.DECIMALS,
    "least_cosine": neighbours.LEAST_COSINE,
    "most_neighbours": neighbours.MOST_NEIGHBOURS,
    "tie_scale": 10**neighbours.TIE_DECIMALS,
    "length_mask": postings.LENGTH_MASK,
    "scanned_bags": retrieval.SCANNED_BAGS,
    "few_passing": retrieval.FEW_PASSING,
    "candidates": retrieval.CANDIDATES,
    "candidates_off_centroid": retrieval.CANDIDATES_OFF_CENTROID,
    "candidates_per_extra": retrieval.CANDIDATES_PER_EXTRA,
    "part_entries": cells.PART_ENTRIES,
    "usual_texts": probing.USUAL_TEXTS,
    "entries_read": probing.READ,
    "entries_kept": probing.KEPT,
    "kept_per_candidate": probing.KEPT_PER_CANDIDATE,
    "enough_per_candidate": probing.ENOUGH_PER_CANDIDATE,
    "least_cells": probing.LEAST_CELLS,
    "crowding": probing.CROWDING,
    "level_step": probing.STEP,
    "id_bits": kernels.ID_BITS,
    "postings_per_candidate": retrieval.POSTINGS_PER_CANDIDATE,
    "sharing_per_candidate": retrieval.SHARING_PER_CANDIDATE,
    "tie_marks": retrieval.TIE_MARKS,
    "short_list": retrieval.SHORT_LIST,
    "odd_numbers": ODD_NUMBERS,
    "filter_depth": limits.METADATA_DEPTH + 4,
    "blank_label": rf'^{_BLANK}(\[((null|"{_BLANK}"),? ?)*\]|\{{\}})?$',
    "voters": voting.NEIGHBOURS,
    "temperature": voting.TEMPERATURE,
    "vote_weight": voting.VOTE_WEIGHT,
    "cover_weight": voting.COVER_WEIGHT,
    "unseen_odds": voting.UNSEEN_ODDS,
    "shown": voting.SHOWN,
    "usual_curve": [*astuple(confidence.USUAL)],
    "least_held_out": confidence.LEAST_HELD_OUT,
    "confidence_decimals": confidence.CONFIDENCE_DECIMALS,
    "latest_analysis": LATEST,
    "kept_results": limits.KEPT_RESULTS,
    "failed_firing": FAILED_FIRING,
    "largest_k": limits.K,
    "text_characters": limits.TEXT_CHARACTERS,
    "query_characters": limits.QUERY_CHARACTERS,
    "query_words": limits.QUERY_DISTINCT_WORDS,
}
