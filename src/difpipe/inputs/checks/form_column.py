"""Notice forms that matter, in a column that `responses.booklet` does not name."""

from dataclasses import replace

import numpy as np

from difpipe.core.arrays import Array
from difpipe.core.errors import InputError
from difpipe.core.responses import NOT_ADMINISTERED, Booklet, Responses
from difpipe.inputs.checks.scrambled import FEWEST_ANSWERS, check_forms
from difpipe.inputs.people.roster import Roster
from difpipe.inputs.read.columns import levels
from difpipe.inputs.scoring.bank import OTHER_NAMES
from difpipe.inputs.text import bare, quoted

HEADERS = ("booklet", "version", "idbook", "bookid", *OTHER_NAMES["booklet"])
SCREENED_PEOPLE, MOST_FORMS = 20_000, 100


def check_form_column(responses: Responses, people: Roster, kept: Array, options: Array, blank: int) -> None:
    """`options` is as for `check_forms`, and `blank` the code of an empty cell."""
    name = next((name for name in people.own.names() if bare(name) in HEADERS), None)
    if name is None or people.own.without(name):
        return
    try:
        found = levels(people.field(name, "responses").values)
    except InputError:  # It differs between a person's sessions, or between files.
        return
    if not 1 < len(found.values) <= MOST_FORMS:
        return
    booklet = max(responses.booklets, key=lambda booklet: len(booklet.people))
    step = max(1, len(booklet.people) // SCREENED_PEOPLE)
    form, codes = found.index[kept][booklet.people[::step]], booklet.codes[::step]
    forms = [
        Booklet(found.values[at], np.flatnonzero(form == at), booklet.items, codes[form == at])
        for at in np.flatnonzero(np.bincount(form) >= FEWEST_ANSWERS)
    ]
    remedy = f"Set responses.booklet to {name}."
    for own in forms if blank != NOT_ADMINISTERED else ():
        if len(unseen := own.items[(own.codes == blank).all(axis=0) & (codes != blank).any(axis=0)]):
            raise InputError(
                f"Column '{name}': nobody with '{own.name}' has a response to "
                f"{quoted(responses.items.names[item] for item in unseen)}, so responses.blank would be "
                f"applied to items that they were not given. {remedy}"
            )
    try:
        check_forms(replace(responses, booklets=tuple(forms)), options, vouched=len(forms) < 2)
    except InputError as error:
        raise InputError(f"Column '{name}' seems to name forms. {remedy} {error}") from None
