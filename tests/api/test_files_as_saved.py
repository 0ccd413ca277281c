"""Over HTTP, a file gives what its clean twin gives, or a 422 that names the cause."""

import io
from datetime import date, datetime, timedelta
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.calls import answer, refusal, train
from tests.ingest.reading import formatted, parquet, workbook
from tests.shared_files import shared_file


def post(client, content, **options):
    return client.post("/datasets", content=content, params=options)


def rows(client, dataset):
    return answer(client.get(f"/datasets/{dataset['id']}/rows"))["items"]


def column_x(client, content, **options):
    return [row["x"] for row in rows(client, answer(post(client, content, **options), 201))]


SPARK = {"use_deprecated_int96_timestamps": True, "store_schema": False}
CHECKED = {"write_page_checksum": True, "compression": None, "write_statistics": False}
READ = {
    "zip code": (formatted("00000", 501), ["00501"]),
    "minutes": (formatted("mm:ss", 90 / 86400), [90]),
    "before 1900": (formatted("yyyy-mm-dd", date(1850, 1, 2)), ["1850-01-02"]),
    "spark": (parquet(SPARK, x=[datetime(9999, 12, 31)]), ["9999-12-31"]),
    "uuid": (parquet(x=pa.array([UUID(int=7).bytes], pa.uuid())), [str(UUID(int=7))]),
    "births": ("x,y\n15/03/55,old\n14/02/75,young\n", ["1955-03-15", "1975-02-14"]),
    "months": ("x\nJan-2018\nFeb 2018\n03/2018\n", ["2018-01-01", "2018-02-01", "2018-03-01"]),
    "sas": ("x\n01Jan2018\n", ["2018-01-01"]),
    "spaces": ("x   z y\n1.5 2 a\n2.5 3 b\n", [1.5, 2.5]),
    "amounts": ('x\n"$1,200.00"\n($45.10)\n$7.25\n', [1200, -45.1, 7.25]),
    "codes": ("x\n007.1\n7.1\n008.45\n8.45\n", ["007.1", "7.1", "008.45", "8.45"]),
    "comment": ("# made by logger, v2\nx,y\n1,a\n", [1]),
    "write.table": ('"x" "y"\n"1" 5 "a"\n"2" 6 "b"\n', [5, 6]),
}
REFUSED = {
    "formula": (workbook(A=[["x", "y"], [1, "=A2"]]), "formula"),
    "huge duration": (formatted("[h]:mm:ss", 1e12), "duration"),
    "checksum": (parquet(CHECKED, x=["abcdef"]).replace(b"abcdef", b"abcdeg"), "damaged"),
    "century": ("x\n15/03/60\n", "century_start="),
    "no header": ("sunny,hot,weak,no\nsunny,hot,strong,no\nrain,mild,weak,yes\n", "header=false"),
    "no header, numbers": ("3,?,88.6,gas\n1,164,94.5,gas\n2,158,99.8,diesel\n", "header=false"),
    "arff": ("@relation r\n@attribute x real\n@data\n1\n", "ARFF"),
}


@pytest.mark.parametrize("case", READ)
def test_an_ordinary_file_is_read(client, case):
    content, expected = READ[case]
    assert column_x(client, content) == expected


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(client, case):
    content, cause = REFUSED[case]
    assert cause in refusal(post(client, content))


def test_following_the_advice_on_a_stray_word_changes_nothing_else(client):
    content = "n,x\n1,?\n2,N/A\nunknown,a\n4,b\n"
    assert "missing=" in refusal(post(client, content))
    assert column_x(client, content, missing="unknown") == [None, None, "a", "b"]


def test_the_shared_files(client):
    def dataset(name):
        return answer(post(client, shared_file(f"cases/{name}").read_bytes()), 201)

    assert dataset("parts_at_root.xlsx")["n_rows"] == 2
    assert dataset("ordered.parquet")["columns"][0]["order"] == ["low", "medium", "high"]
    big5 = dataset("big5.csv")
    assert f'"{rows(client, big5)[0]["label"]}" at line 2' in big5["warnings"][0]["message"]


def test_a_file_to_predict_is_read_as_its_training_file_was(client):
    training = "income,age,y\n" + "2.100,30,low\n2.900,30,high\n" * 10
    tree = train(client, answer(post(client, training, decimal="comma"), 201)["id"])
    url = f"/trees/{tree['id']}/predict?format=json"
    assert answer(client.post(url, content="income,age\n2.200,30\n2.800,30\n"))["predictions"] == [
        "low",
        "high",
    ]
    assert "is the sum" in refusal(client.post(url, content="who,income\na,2.200\nb,2.800\nTotal,5.000\n"))


def random_frame(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(20, 40))
    frame = pd.DataFrame(
        {
            "region": np.sort(rng.choice(["north", "south", "清晰"], n)),
            "shop": rng.choice(["a b", "c,d", 'e"f'], n),
            "count": pd.array(rng.integers(-5, 10**6, n), "Int64"),
            "size": (rng.normal(size=n) * 10.0 ** rng.integers(-2, 6)).round(rng.integers(1, 7)),
            "zip": [f"0{code}" for code in rng.integers(500, 505, n)],
            "open": pd.array(rng.random(n) < 0.5, "boolean"),
            "since": [datetime(1800, 1, 1) + timedelta(hours=int(h)) for h in rng.integers(0, 2 * 10**6, n)],
        }
    )
    for name in frame.columns[2:]:
        frame.loc[rng.random(n) < 0.15, name] = None
    return frame.assign(y=rng.normal(size=n).round(4))


def as_values(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def ways_of_saving(frame):
    def excel(table, **options):
        file = io.BytesIO()
        table.to_excel(file, **options)
        return file.getvalue()

    indexed = frame.set_index(["region", "shop"])
    return {
        "csv": frame.to_csv(index=False),
        "csv with an index": indexed.to_csv(na_rep="NA"),
        "european csv": frame.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
        "xlsx": excel(frame, na_rep="n/a"),
        "xlsx with merged cells": excel(indexed, startrow=2, startcol=1),
        "xlsx by openpyxl": workbook(Data=[list(frame), *as_values(frame)]),
        "parquet": indexed.to_parquet(),
        "parquet with categories": frame.astype({"shop": "category"}).to_parquet(row_group_size=7),
        "parquet as by spark": frame.to_parquet(use_dictionary=False, data_page_version="2.0", **SPARK),
    }


@pytest.mark.parametrize("seed", range(4))
def test_every_way_of_saving_gives_the_same_dataset_and_the_same_predictions(client, seed):
    frame = random_frame(seed)
    shown = frame.assign(
        since=frame["since"].map(lambda t: t.isoformat().removesuffix("T00:00:00"), na_action="ignore")
    )
    expected = [dict(zip(frame, row, strict=True)) for row in as_values(shown)]
    files = ways_of_saving(frame)
    datasets = {way: answer(post(client, content), 201) for way, content in files.items()}
    for way, dataset in datasets.items():
        assert rows(client, dataset) == expected, way
        assert dataset["columns"] == datasets["csv"]["columns"], way

    tree = train(client, list(datasets.values())[2 * seed]["id"])
    url = f"/trees/{tree['id']}/predict"
    predictions = answer(client.post(url, json={"rows": expected}))["predictions"]
    assert len(set(predictions)) > 2
    for way, content in files.items():
        predicted = answer(client.post(url, content=content, params={"format": "json"}))
        assert predicted["predictions"] == predictions, way
