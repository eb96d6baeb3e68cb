"""Times the bemb package with its tutorial's basic model and settings.

Run it in an environment of its own: pip install torch bemb==0.1.7

python benchmarks/peers/bemb_fit.py LOGS/junyi
"""

import sys
import time
from pathlib import Path

import pandas as pd
import torch
from bemb.model import LitBEMBFlex
from pytorch_lightning import Trainer
from sklearn.metrics import log_loss, roc_auc_score
from torch_choice.data import ChoiceDataset
from torch_choice.data.utils import create_data_loader

SIZES = {"lambda_item": 1, "theta_user": 10, "alpha_item": 10}

if __name__ == "__main__":
    train, test = (pd.read_csv(Path(sys.argv[1], f"{part}.csv.gz")) for part in ("train", "test"))
    rows = pd.concat([train, test])
    (user, users), (item, items) = pd.factorize(rows["user"]), pd.factorize(rows["item"])
    answers = ChoiceDataset(
        item_index=torch.tensor(item),
        user_index=torch.tensor(user),
        label=torch.tensor(rows["result"].to_numpy(int)),
    )
    torch.manual_seed(0)
    model = LitBEMBFlex(
        learning_rate=0.1,
        pred_item=False,
        num_seeds=4,
        utility_formula="lambda_item + theta_user * alpha_item",
        num_users=len(users),
        num_items=len(items),
        obs2prior_dict=dict.fromkeys(SIZES, False),
        coef_dim_dict=SIZES,
        prior_variance=1,
    )
    batches = create_data_loader(answers[torch.arange(len(train))], len(rows) // 20, shuffle=True)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    began = time.perf_counter()
    Trainer(max_epochs=10, **quiet).fit(model, batches)
    seconds = time.perf_counter() - began
    with torch.no_grad():
        chances = model.model.predict_proba(answers[torch.arange(len(train), len(rows))])[:, 1]
    scored = test["result"], chances.numpy()
    print(f"{seconds:.1f} s, log loss {log_loss(*scored):.4f}, AUC {roc_auc_score(*scored):.4f}")
