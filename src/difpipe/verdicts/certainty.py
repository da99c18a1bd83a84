"""How sure a finding is, in words."""

# The least probability for each phrase, and the verb that goes with it.
LEVELS = (
    (0.95, "almost certain", "almost certainly favours"),
    (0.75, "likely", "probably favours"),
    (0.5, "more likely than not", "seems to favour"),
    (0.25, "possible", "may favour"),
    (0.0, "unlikely", "leans towards"),
)


def in_words(probability: float) -> str:
    """Completes 'A real difference is …'."""
    return next((words for least, words, _ in LEVELS if probability >= least), "")


def favouring(probability: float) -> str:
    """Completes 'The item … girls'."""
    return next((verb for least, _, verb in LEVELS if probability >= least), LEVELS[-1][2])


def percent(probability: float) -> str:
    """No data make anything certain, so the ends are not rounded to 0% and 100%."""
    if probability > 0.99:
        return "over 99%"
    return "under 1%" if probability < 0.01 else f"{probability:.0%}"
