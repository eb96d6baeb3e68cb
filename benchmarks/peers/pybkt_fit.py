"""Times one pyBKT fit. Run it in an environment of its own: pip install pyBKT==1.4.3

python benchmarks/peers/pybkt_fit.py LOGS/statics
"""

import sys
import time
from pathlib import Path

import pandas as pd
from pyBKT.models import Model
from sklearn.metrics import log_loss, roc_auc_score


def read(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path, dtype={"tags": str})
    columns = {"user_id": rows.user, "skill_name": rows.tags, "correct": rows.result.astype(int)}
    return pd.DataFrame(columns | {"order_id": rows.index})


if __name__ == "__main__":
    train, test = (read(Path(sys.argv[1], f"{part}.csv.gz")) for part in ("train", "test"))
    model = Model(seed=0, num_fits=1)
    began = time.perf_counter()
    model.fit(data=train)
    seconds = time.perf_counter() - began
    rows = model.predict(data=test)
    scored = rows.correct, rows.correct_predictions
    print(f"{seconds:.1f} s, log loss {log_loss(*scored):.4f}, AUC {roc_auc_score(*scored):.4f}")
