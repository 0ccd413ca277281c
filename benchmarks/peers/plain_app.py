"""The usual way to serve a scikit-learn pipeline: `python -m benchmarks.peers.plain_app titanic.csv`."""

import sys

import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

FEATURES = ["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked"]


class Rows(BaseModel):
    rows: list[dict]


def serve(path):
    titanic = pd.read_csv(path)
    coding = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["Sex", "Embarked"]), remainder="passthrough"
    )
    model = make_pipeline(coding, DecisionTreeClassifier(max_depth=5)).fit(
        titanic[FEATURES], titanic["Survived"]
    )
    app = FastAPI()

    # Not a plain def, whose threads would only slow it down.
    @app.post("/predict")
    async def predict(body: Rows):
        probabilities = model.predict_proba(pd.DataFrame(body.rows))
        return {"predictions": probabilities.argmax(axis=1).tolist(), "probabilities": probabilities.tolist()}

    uvicorn.run(app, host="127.0.0.1", port=0, access_log=False)


if __name__ == "__main__":
    serve(sys.argv[1])
