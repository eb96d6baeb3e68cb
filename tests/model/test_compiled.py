import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import app
from app.model.kernels.algebra import add_outer, multiply
from app.model.kernels.compiled import kernel
from app.model.records import TERMS

CALLER = """
from app.model.formula import formula
from app.model.kernels.compiled import kernel

@kernel
def answer():
    return formula()
"""
FORMULA = """
from app.model.constant import VALUE
from app.model.kernels.compiled import inner

@inner
def formula():
    return VALUE
"""


def test_a_kernel_is_compiled_again_when_anything_that_it_imports_changes(tmp_path):
    model = tmp_path / "app/model"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(app.__file__).with_name("model"), model, ignore=ignore)
    (tmp_path / "app/__init__.py").touch()
    (model / "caller.py").write_text(CALLER)
    (model / "formula.py").write_text(FORMULA)

    def run(value):
        (model / "constant.py").write_text(f"VALUE = {value}")
        code = "from app.model.caller import answer as a; print(a(), len(a.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)

    assert [run(1), run(1), run(22)] == ["1 0\n", "1 1\n", "22 0\n"]


@kernel
def products(product, matrix, vector):
    total = multiply(product, matrix, vector)
    add_outer(matrix, 0.5, vector, product)
    return total


def test_the_vector_instructions_do_what_plain_algebra_does():
    random = np.random.default_rng(0)
    half, vector = random.normal(size=(TERMS, TERMS)), random.normal(size=TERMS)
    symmetric, product = half + half.T, np.empty(TERMS)
    matrix = symmetric.copy()
    total = products(product, matrix, vector)
    np.testing.assert_allclose(product, symmetric @ vector)
    np.testing.assert_allclose(total, vector @ symmetric @ vector)
    np.testing.assert_allclose(matrix, symmetric + 0.5 * np.outer(vector, product))
