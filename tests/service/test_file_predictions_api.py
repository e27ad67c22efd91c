import csv
import gzip
import io
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import ok, refused
from tables import json_lines, npy, parquet, workbook

from service.storage.parts import PART_BYTES

QUICK = {"loss": "l2", "degree": 1, "alpha": 0, "subspace": 0}
NAMES = ["x", "code", "day", "ok"]
CODES = {"01": 0, "02": 10, "NA": 20, "red": 30}
ROWS = [
    [0.5, "02", "2024-01-11", True],
    [-1, "NA", "2024-01-31", False],
    [2, "red", "2024-01-02", True],
]
EXPECTED = [0.5 + 10 + 10 + 100, -1 + 20 + 30, 2 + 30 + 1 + 100]
CSV = "x,code,day,ok\n0.5,02,2024-01-11,true\n-1,NA,2024-01-31,false\n2,red,2024-01-02,true\n"
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
LABELS = ["=1+1", "+", "@home"]


@pytest.fixture(scope="module")
def regressor(api):
    """x, plus the code's value, plus the days since 1 January, plus 100 if ok."""
    rng = np.random.default_rng(0)
    rows, labels = [], []
    for at in range(200):
        x, code, days, is_ok = rng.normal(), list(CODES)[at % 4], int(rng.integers(40)), at % 3 == 0
        rows.append([x, code, str(date(2024, 1, 1) + timedelta(days)), is_ok])
        labels.append(x + CODES[code] + days + 100 * is_ok)
    return api.fit(api.dataset(rows, labels, columns=NAMES), **QUICK)


@pytest.fixture(scope="module")
def classifier(api):
    X = np.random.default_rng(0).standard_normal((300, 3))
    return api.fit(api.dataset(X, [LABELS[at] for at in X.argmax(axis=1)]), **QUICK)


def send(api, model, content, accept="*/*", **options):
    path, files = f"/v1/models/{model['id']}/predict/file", {"file": ("rows", content)}
    return api.post(path, files=files, data=options, headers={"Accept": accept})


def records(answer):
    assert answer.status_code == 200, answer.text
    assert answer.headers["content-type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(answer.text, newline="")))


SAME_ROWS = {
    "clean": CSV,
    "gzip": gzip.compress(CSV.encode()),
    "no header": CSV.partition("\n")[2],
    "European": "Title\n\n OK ;Day;X;Code;y\n"
    "1;11.01.2024;0,5;02;\n0;31.01.2024;-1;NA;?\n1;2.1.2024;2;RED;a",
    "serial dates": "x,code,day,ok\n0.5,02,45302,true\n-1,NA,45322,false\n2,red,45293,true\n",
    "workbook": workbook(rows=[NAMES, *ROWS]),
    "parquet": parquet(pa.Table.from_pylist(RECORDS)),
    "json lines": json_lines(RECORDS),
}


@pytest.mark.parametrize("content", SAME_ROWS.values(), ids=SAME_ROWS)
def test_a_file_is_read_with_the_training_types(api, regressor, content):
    found = records(send(api, regressor, content))
    assert list(found[0]) == ["prediction", "extrapolated"]
    assert [float(row["prediction"]) for row in found] == pytest.approx(EXPECTED, abs=1e-4)


def test_codes_stay_codes_in_a_file_where_all_look_like_numbers(api, regressor):
    (row,) = records(send(api, regressor, "x,code,day,ok\n0,02,2024-01-01,0\n"))
    assert float(row["prediction"]) == pytest.approx(10, abs=1e-4)


def test_what_the_reader_changed_is_reported(api, regressor):
    answer = send(api, regressor, CSV.replace("red", "Red").replace("02,", "03,", 1))
    assert answer.headers["hermite-warnings"] == "unseen_category, spellings_merged"
    assert "hermite-warnings" not in send(api, regressor, CSV).headers


@pytest.mark.parametrize(
    ("accept", "read"),
    [
        ("application/vnd.apache.parquet", pq.read_table),
        (
            "text/csv;q=0.5, application/vnd.apache.arrow.stream",
            lambda f: pa.ipc.open_stream(f).read_all(),
        ),
        ("*/*, application/vnd.apache.arrow.file", lambda f: pa.ipc.open_file(f).read_all()),
    ],
)
def test_the_answer_is_that_of_the_json_route(api, classifier, accept, read):
    X = [[2, 0, 0], [0, 2, 0], [0, 0, 1e3]]
    include = ["probabilities", "scores", "gradients"]
    expected = ok(api.predict(classifier, rows=X, include=include))
    answer = send(api, classifier, npy(X), accept, include=include)
    assert answer.headers["content-type"] == accept.split()[-1]
    found = read(pa.BufferReader(answer.content)).to_pydict()

    assert found["prediction"] == expected["predictions"] == LABELS
    assert found["extrapolated"] == [False, False, True]
    for place, label in enumerate(expected["classes"]):
        assert found[f"probability_{label}"] == [row[place] for row in expected["probabilities"]]
        assert found[f"score_{label}"] == [row[place] for row in expected["scores"]]
        assert found[f"gradient_{label}_x2"] == [row[place][1] for row in expected["gradients"]]


def test_text_in_csv_is_no_formula(api, classifier):
    ids = ["007", "-2+3", "-2.5", '=HYPERLINK("x")', "+A1"]
    rows = [
        {"=id": own, "x1": at % 3 == 0, "x2": at % 3 == 1, "x3": at % 3 == 2}
        for at, own in enumerate(ids)
    ]
    content = json_lines({k: v if k == "=id" else 2 * v for k, v in row.items()} for row in rows)
    found = records(send(api, classifier, content, keep="=id"))
    assert [row["'=id"] for row in found] == ["007", "'-2+3", "-2.5", '\'=HYPERLINK("x")', "'+A1"]
    assert [row["prediction"] for row in found[:3]] == ["'=1+1", "+", "'@home"]


def test_a_large_file_is_answered_in_order_or_refused_at_its_row(api, classifier):
    n_rows = 5 * PART_BYTES // 4000
    cells = ["2,0,0", "0,2,0", "0,0,2"]
    body = "id,x1,x2,x3,pad\n" + "".join(
        f"{n},{cells[n % 3]},{'p' * 1000}\n" for n in range(n_rows)
    )
    answer = send(api, classifier, body, "application/vnd.apache.parquet", keep="id")
    found = pq.read_table(pa.BufferReader(answer.content)).to_pydict()
    assert found["id"] == list(map(str, range(n_rows)))
    assert found["prediction"] == [LABELS[n % 3] for n in range(n_rows)]
    for cell, code in [("oops", "mixed_types"), ("1e200", "invalid_cell")]:
        answer = send(api, classifier, f"{body}0,0,{cell},0,p\n")
        refused(answer, 422, code, f"row {n_rows + 1}, column 'x2'")


@pytest.mark.parametrize(
    ("content", "options", "status", "code", "mention"),
    [
        ("a,b,c,d\n1,2,3,4\n", {}, 422, "unknown_column", "'x'"),
        ("1,2,3\n", {}, 422, "column_count", "'x', 'code', 'day', 'ok'"),
        ("x,code,day,ok\n1,01,01/02/2024,1\n", {}, 422, "ambiguous_date", "date_order"),
        ("x,code,day,ok\n1,01,7,1\n", {}, 422, "mixed_types", "not a date"),
        ("x,code,day,ok\n1,01,,2\n", {}, 422, "mixed_types", "true or false"),
        ("x,code,day,ok\n", {}, 422, "empty_table", "no rows"),
        (CSV, {"keep": "id"}, 422, "unknown_column", "'id'"),
        (CSV, {"include": "probabilities"}, 422, "not_a_classifier", "regression"),
        (CSV, {"accept": "application/json, text/csv;q=0"}, 406, "not_acceptable", "text/csv"),
    ],
)
def test_a_refusal_names_its_cause(api, regressor, content, options, status, code, mention):
    refused(send(api, regressor, content, **options), status, code, mention)


def test_unnamed_columns_never_shift_in_silence(api):
    rows = np.random.default_rng(0).standard_normal((30, 3))
    model = api.fit(api.dataset(rows), **QUICK)
    assert "hermite-warnings" not in send(api, model, "0.5,1.5\n").headers
    assert send(api, model, "0.5,1.5,2\n").headers["hermite-warnings"] == "columns_by_position"
    refused(send(api, model, "7,0.5,1.5,2\n"), 422, "column_count", "4 columns")
