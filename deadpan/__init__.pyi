from .analysis.perception.glmm.fit import fit_glmm as fit_glmm
from .analysis.perception.sdt import sdt as sdt
from .core.errors import DeadpanError as DeadpanError
from .music.performance import Performance as Performance
from .workflows.analyze import analyze as analyze
from .workflows.build import build as build
from .workflows.build import check as check
from .workflows.demo import demo as demo
from .workflows.fit import fit as fit
from .workflows.init import init as init
from .workflows.run import run as run
from .workflows.simulate import simulate as simulate
from .workflows.takes import align as align
from .workflows.takes import notes as notes
from .workflows.takes import render as render
from .workflows.transform import transform as transform

__version__: str
