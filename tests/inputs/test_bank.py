"""The item bank as it is, forms in another order, and keys that name no items."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from difpipe import InputError
from difpipe.config.inputs import ItemTableFile
from difpipe.config.load import override
from difpipe.core.responses import NOT_ADMINISTERED, OMITTED
from difpipe.inputs.frames import sample_from_frames
from difpipe.inputs.scoring.bank import rows_digest

ITEMS = [f"Q{item}" for item in range(1, 7)]
KEYS = list("BDACAB")
BANK = {"file": "bank.csv", "include": {"Grade": 3}, "columns": {"item": "UIN", "key": "CorrectResponse"}}


@pytest.fixture
def answers(frame):
    wrong = dict(zip("ABCD", "BCDA", strict=True))
    return frame.assign(
        **{q: np.where(frame[q], key, wrong[key]) for q, key in zip(ITEMS, KEYS, strict=True)}
    )


@pytest.fixture
def bank():
    own = pd.DataFrame({"UIN": ITEMS, "Grade": 3, "Status": ["OP"] * 5 + ["FT"], "CorrectResponse": KEYS})
    return pd.concat([own.assign(Grade=4, CorrectResponse="C", Status="Retired"), own], ignore_index=True)


def test_a_bank_supplies_the_items_keys_and_roles_of_its_test(answers, bank, read, assert_clean):
    assembly = read(answers.assign(Q7="A"), files={"bank.csv": bank}, item_table=BANK, items=[])
    assert_clean(assembly)
    assert assembly.summary.items["role"].tolist() == ["operational"] * 5 + ["field_test"]
    assert assembly.summary.notes["code"].tolist() == ["items_not_listed"]
    long = answers.assign(Q7="A").drop(columns="age").melt(["id", "gender"])
    assert_clean(
        read(long, item_table=BANK, items=[], id="id", long={"item": "variable", "response": "value"})
    )
    string = answers.drop(columns=ITEMS).assign(marks=answers[ITEMS].sum(axis=1))
    assert_clean(read(string, item_table=BANK, items=[], response_string="marks"))


def test_an_item_that_no_file_has_is_warned_of(answers, bank, read):
    notes = read(
        answers.drop(columns="Q2"), files={"bank.csv": bank}, item_table=BANK, items=[]
    ).summary.notes
    assert (
        notes.query("warning")["message"].item().startswith("bank.csv lists 'Q2', which no response file has")
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"include": {"Level": 3}},
            "^bank.csv: it has no column 'Level'. Correct responses.item_table.include",
        ),
        (
            {"include": {"Grade": 5}},
            "^bank.csv, column 'Grade': no item is left. Column 'Grade' has '3' and '4'",
        ),
        ({"include": {"Grade": 3, "Status": "OP"}}, "leaves no row for 'Q6'"),
        (
            {"include": {}},
            r"^bank.csv, row 8: item 'Q1' has another 'Status' than in bank.csv, row 2.*The same",
        ),
        ({"columns": {}}, "needs a column 'item'.*columns"),
    ],
)
def test_a_bank_that_does_not_fit_is_refused(answers, bank, read, change, message):
    with pytest.raises(InputError, match=message):
        read(answers, files={"bank.csv": bank}, item_table=BANK | change)


def test_other_tests_rows_do_not_change_a_banks_digest(bank, tmp_path):
    def digest(table):
        table.to_csv(tmp_path / "bank.csv", index=False)
        return rows_digest(ItemTableFile(**BANK), "bank.csv", tmp_path)

    assert digest(bank) == digest(bank[2:]) != digest(bank.replace("FT", "OP"))


def test_a_test_lays_its_filter_over_the_shared_bank():
    merged = override(
        {"responses": {"item_table": BANK}}, {"responses": {"item_table": {"include": {"Grade": 4}}}}
    )
    assert merged["responses"]["item_table"] == BANK | {"include": {"Grade": 4}}


@pytest.mark.parametrize(
    ("header", "operational", "field_test"),
    [
        ("Use", "OP", "FT"),
        ("role", "op", "Field Test"),
        ("Kind", "", "Pretest"),
        ("FieldTest", "N", "Y"),
        ("Scored", 1, 0),
    ],
)
def test_a_column_that_marks_field_test_items_is_the_role(frame, read, header, operational, field_test):
    table = pd.DataFrame({"item": ITEMS, header: [field_test] + [operational] * 5})
    from_file = read(frame, files={"items.csv": table}, item_table="items.csv").sample
    from_frames = sample_from_frames(frame[ITEMS], frame["gender"] == "F", item_table=table)
    for sample in (from_file, from_frames):
        assert sample.responses.items.field_test.tolist() == [True] + [False] * 5


def test_roles_in_doubt_are_asked_about(frame, read):
    table = pd.DataFrame({"item": ITEMS, "Now": ["FT", "DNU", *["OP"] * 4], "Then": ["FT"] * 3 + ["OP"] * 3})
    with pytest.raises(InputError, match="'Now' and 'Then' mark different items"):
        read(frame, files={"items.csv": table}, item_table="items.csv")
    settings = {"file": "items.csv", "columns": {"role": "Now"}}
    with pytest.raises(InputError, match=r"the role 'DNU' .* responses.item_table.roles"):
        read(item_table=settings)
    items = read(item_table=settings | {"roles": {"DNU": "drop"}}).summary.items
    assert items["role"].tolist() == ["field_test"] + ["operational"] * 4


def test_constructed_responses_are_known_by_their_type_or_by_having_no_key(frame, answers, read):
    assert read(frame).sample.responses.items.constructed is None
    table = pd.DataFrame({"item": ITEMS, "Item type": ["ECR", *["MC"] * 5]})
    typed = read(files={"items.csv": table}, item_table="items.csv")
    unkeyed = read(answers.assign(Q1=frame["Q1"]), keys=".DACAB")
    for assembly in (typed, unkeyed):
        assert assembly.sample.responses.items.constructed.tolist() == [True] + [False] * 5


def test_a_key_in_item_order_is_taken_wherever_it_is_given(answers, read, assert_clean):
    for keys in ("BDACAB", "b, d, a, c, a, b", KEYS):
        assert_clean(read(answers, keys=keys))
    assert_clean(read(files={"keys.csv": pd.DataFrame({"key": KEYS})}, item_table="keys.csv"))
    assert_clean(read(answers.assign(QKEY="BDACAB"), key_column="qkey"))
    long = answers.drop(columns="age").melt(["id", "gender"]).assign(key=np.repeat(KEYS, len(answers)))
    assert_clean(read(long, id="id", long={"item": "variable", "response": "value"}, key_column="key"))


def test_a_key_in_item_order_must_fit(answers, read):
    with pytest.raises(InputError, match="it has 5 keys for 6 items"):
        read(answers, keys="BDACA")
    with pytest.raises(InputError, match="row 3, column 'KEY': the key is not that of the rows before"):
        read(answers.assign(KEY=np.resize(["BDACAB", "DBACAB"], len(answers))), key_column="KEY")
    with pytest.raises(InputError, match=r"do not give the items.*one order"):
        read(
            answers[:60], files={"data2.csv": answers[60:].iloc[:, ::-1]}, pattern="data*.csv", keys="BDACAB"
        )


class Forms:
    """400 people and 16 items. Form B has them in another order, and letters their options differently."""

    def __init__(self, prefix="Q"):
        rng = np.random.default_rng(1)
        self.scores = (
            rng.random((400, 16)) < 0.2 + 0.8 * expit(rng.normal(size=(400, 1)) + np.linspace(-2, 3, 16))
        ) * 1
        form = np.resize([0, 1], 400)
        order, keys = np.array([np.arange(16), rng.permutation(16)]), rng.integers(4, size=(2, 16))
        self.placed = np.take_along_axis(self.scores, order[form], axis=1)
        letters = np.array(list("ABCD"))
        self.marks = letters[(keys[form] + (1 - self.placed) * rng.integers(1, 4, (400, 16))) % 4]
        self.people = pd.DataFrame(
            {"id": range(400), "gender": rng.choice(["M", "F"], 400), "form": letters[form]}
        )
        self.table = pd.DataFrame(
            {
                "form": np.repeat(["A", "B"], 16),
                "position": np.tile(np.arange(1, 17), 2),
                "item": [f"{prefix}{item + 1}" for item in order.ravel()],
                "key": letters[keys.ravel()],
            }
        )

    def columns(self, cells):
        return self.people.join(pd.DataFrame(cells, columns=[f"Q{at + 1}" for at in range(cells.shape[1])]))

    def string(self):
        return self.people.assign(marks=["".join(row) for row in self.marks])


@pytest.fixture
def by_form(read):
    def by_form(data, table, **more):
        return read(
            data,
            files={"map.csv": table} | more.pop("files", {}),
            item_table="map.csv",
            booklet="form",
            **more,
        )

    return by_form


@pytest.mark.parametrize("prefix", ["Q", "UIN"])
def test_forms_in_another_order_are_put_in_one(by_form, matrix, prefix):
    forms = Forms(prefix)
    unkeyed = forms.table.drop(columns="key")
    keyed_rows = forms.string().assign(KEY=forms.people["form"].map(forms.table.groupby("form")["key"].sum()))
    for assembly in (
        by_form(forms.columns(forms.marks), forms.table),
        by_form(forms.columns(forms.placed), unkeyed),
        by_form(forms.string(), forms.table, response_string="marks"),
        by_form(forms.string(), forms.table, response_string="marks", items=[]),
        by_form(keyed_rows, unkeyed, response_string="marks", key_column="KEY"),
    ):
        np.testing.assert_array_equal(matrix(assembly), forms.scores)
        assert assembly.sample.responses.items.names == tuple(forms.table["item"][:16])


def test_columns_that_the_vendor_has_put_in_order_stay_so(by_form, matrix):
    forms = Forms()
    assembly = by_form(forms.columns(forms.scores), forms.table.drop(columns="key"))
    np.testing.assert_array_equal(matrix(assembly), forms.scores)
    assert assembly.summary.item_labels["form"].unique().tolist() == ["A, B"]
    with pytest.raises(InputError, match=r"Set responses.columns_are"):
        by_form(forms.columns(forms.scores)[:6], forms.table.drop(columns="key"))


def test_positions_may_start_again_in_each_session(by_form, matrix):
    forms = Forms("UIN")
    table = forms.table.assign(
        session=(forms.table["position"] + 7) // 8, position=(forms.table["position"] - 1) % 8 + 1
    )
    files = {"s1.csv": forms.columns(forms.marks[:, :8]), "s2.csv": forms.columns(forms.marks[:, 8:])}
    assembly = by_form(None, table, files=files, pattern="s?.csv", id="id", repeated_ids="join")
    names = [int(name[3:]) - 1 for name in assembly.sample.responses.items.names]
    np.testing.assert_array_equal(matrix(assembly), forms.scores[:, names])


def test_a_form_without_its_map_is_named(by_form):
    forms = Forms()
    with pytest.raises(
        InputError, match=r"^data.csv, column 'form': form 'B' has no map in map.csv.*Add its rows"
    ):
        by_form(forms.string(), forms.table[:16], response_string="marks")
    with pytest.raises(InputError, match=r"^data.csv, column 'Q16': form 'B' has responses there"):
        by_form(forms.columns(forms.marks), Forms("UIN").table[:-1])
    with pytest.raises(
        InputError, match=r"^Form 'B': it scores at chance on the keyed items, unlike the others"
    ):
        by_form(forms.columns(forms.marks), forms.table[:16][["item", "key"]])


def test_scored_forms_whose_difficulties_are_unrelated_are_named(read):
    forms = Forms()
    with pytest.raises(InputError, match=r"^Form 'B': the items that are hard in it are not those"):
        read(forms.columns(forms.placed), booklet="form")
    assert read(booklet="form", columns_are="items").summary.notes["code"].tolist() == ["scrambled_form"]


def test_rows_that_disagree_under_headers_of_their_own_are_an_error(by_form):
    forms = Forms()
    table = forms.table.drop(columns="key").rename(columns={"form": "Version", "position": "Slot"})
    with pytest.raises(InputError, match=r"has another 'Version' than in map.csv, row"):
        by_form(forms.columns(forms.placed), table)


def test_a_column_of_forms_that_the_config_does_not_name_is_asked_for(read):
    forms = Forms()
    with pytest.raises(InputError, match=r"Set responses.booklet to form. Form 'B': it scores at chance"):
        read(forms.columns(forms.marks), keys=forms.table["key"][:16].tolist())
    data = forms.columns(forms.scores)
    with pytest.raises(InputError, match=r"nobody with 'B' has a response to 'Q3'.*Set responses.booklet"):
        read(data.assign(Q3=data["Q3"].where(data["form"] == "A")), blank="omitted")


def test_a_hard_test_with_two_options_is_not_taken_for_a_wrong_key(read):
    rng = np.random.default_rng(2)
    right = 1.5 * rng.normal(size=(400, 1)) + rng.logistic(size=(400, 16)) > 1
    assert read(Forms().columns(np.where(right, "T", "F")), keys={"Q*": "T"}).summary.notes.empty


@pytest.mark.parametrize(("position", "message"), [("7a", "is neither a whole number"), (77, "column 'Q7'")])
def test_a_mistyped_position_shifts_nothing(by_form, position, message):
    forms = Forms("UIN")
    table = forms.table.drop(columns="key").astype(object)
    table.loc[6, "position"] = position
    with pytest.raises(InputError, match=message):
        by_form(forms.columns(forms.placed), table)


@pytest.mark.parametrize("repeated", ["join", "last"])
def test_forms_may_deal_the_items_to_other_sessions(by_form, matrix, repeated):
    forms = Forms("UIN")
    whole = forms.columns(forms.marks)
    early, late = ([f"Q{at}" for at in range(first, first + 8)] for first in (1, 9))
    files = {"s1.csv": whole.drop(columns=late), "s2.csv": whole.drop(columns=early)[:-20]}
    settings = {"pattern": "s?.csv", "id": "id", "repeated_ids": repeated, "blank": "omitted"}
    assembly = by_form(None, forms.table, files=files, **settings)
    codes = matrix(assembly)[:, np.argsort([int(name[3:]) for name in assembly.sample.responses.items.names])]
    np.testing.assert_array_equal(codes[:-20], forms.scores[:-20])
    assert ((codes[-20:] == NOT_ADMINISTERED).sum(axis=1) == 8).all() and (codes != OMITTED).all()
    assert "replaced_records" not in set(assembly.summary.notes["code"])
