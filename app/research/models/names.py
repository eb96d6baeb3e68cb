"""The models' names, apart from their code so that the command line starts quickly."""

from collections.abc import Sequence

from app.errors import InvalidInputError

MODELS = {
    "recall": "the served model, fitted",
    "defaults": "the served model as shipped",
    "irt": "ability minus item difficulty",
    "afm": "ability, and a gain for each encounter with a tag",
    "lfa": "error odds as a power of encounters",
    "pfa": "passes and fails apart, in one regression over an item's tags",
    "pfa-per-tag": "a regression for each tag, averaged",
    "pfa-feedback": "per tag, with feedback, diagnostic and lecture encounters apart",
    "pfa-subtags": "the same, on tags split by how answers correlate",
    "bkt": "Bayesian knowledge tracing",
    "bkt-forgetting": "the same, and a skill can be lost",
    "bkt-unbounded": "the same, with no limit on guess and slip",
    "gscope": "pass rates by a few features of history, chosen greedily",
    "dkt": "a recurrent network",
    "bemb": "Bayesian embeddings of users and items",
    "bemb-attributes": "with users' coefficients on tags",
    "bemb-priors": "and with item priors that depend on tags",
    "hlr": "half-life regression",
    "dash": "difficulty, ability and study history",
    "fsrs": "FSRS-6",
}


def chosen_models(options: Sequence[str]) -> list[str]:
    """From options that may each hold several names, with commas between."""
    names = [name.strip().lower() for option in options for name in option.split(",")]
    for name in names:
        if name not in MODELS:
            raise InvalidInputError(f"no model is called {name!r}; choose from {', '.join(MODELS)}")
    return list(dict.fromkeys(names))
