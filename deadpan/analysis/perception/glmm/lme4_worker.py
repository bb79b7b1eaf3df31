"""The subprocess of lme4.py: a job as JSON on standard input, and the fit as JSON in the file named."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

_SUMMARY = """function(fit) list(
    names(lme4::fixef(fit)), lme4::fixef(fit), sqrt(diag(as.matrix(vcov(fit)))), as.numeric(logLik(fit)),
    lme4::isSingular(fit), as.character(unlist(c(fit@optinfo$conv$lme4$messages, fit@optinfo$warnings))),
    as.character(packageVersion("lme4")))"""


def _load_r_packages_on_use() -> None:
    """pymer4 wraps a dozen R packages as it is imported, which takes half a minute. A fit needs one."""
    from rpy2.robjects import packages

    load = cache(packages.importr)

    class Package:
        def __init__(self, name: str) -> None:
            self.name = name

        def __getattr__(self, member: str) -> Any:
            return getattr(load(self.name), member)

    packages.importr = Package


def _fit(formula: str, link: str, columns: dict[str, Any]) -> dict[str, Any]:
    import rpy2.robjects as robjects
    from pymer4.tidystats.lmerTest import glmer
    from rpy2.rinterface_lib.embedded import RRuntimeError

    r: Any = robjects.r

    def vector(values: Any) -> Any:
        if isinstance(values, dict):
            return r("function(codes, levels) factor(levels[codes + 1], levels)")(
                robjects.IntVector(values["codes"]), robjects.StrVector(values["levels"])
            )
        return (robjects.BoolVector if isinstance(values[0], bool) else robjects.FloatVector)(values)

    data = r["list2DF"](robjects.ListVector({name: vector(values) for name, values in columns.items()}))
    try:
        fit = glmer(formula, data=data, family=r["binomial"](link=link))
        names, estimates, errors, loglik, singular, messages, version = map(list, r(_SUMMARY)(fit))
    except RRuntimeError as error:
        return {"error": " ".join(str(error).split())}
    return {
        "logLik": loglik[0],
        "singular": singular[0],
        "fixed_effects": [
            {"term": term, "estimate": estimate, "se": se}
            for term, estimate, se in zip(names, estimates, errors, strict=True)
        ],
        "messages": messages,
        "version": version[0],
    }


if __name__ == "__main__":
    _load_r_packages_on_use()
    Path(sys.argv[1]).write_text(json.dumps(_fit(**json.load(sys.stdin))))
