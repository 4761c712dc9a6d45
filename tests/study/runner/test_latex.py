import numpy as np
import pandas as pd

from gaomix.study.runner.latex import format_latex_table


def test_a_table_is_booktabs_with_its_text_escaped():
    table = pd.DataFrame({"a_b": [r"\input{x} & 5%", "[1]\n#~"], "dB": [-1.23456, np.nan]})
    assert format_latex_table(table).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\_b & dB \\",
        r"\midrule",
        r"\textbackslash{}input\{x\} \& 5\% & $-$1.235 \\",
        r"{[}1{]} \#\textasciitilde{} &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
