"""Maps, reductions and fused expressions over any DLPack array, at memory speed."""

from weft import _core
from weft import extension as extension
from weft import jiterator as jiterator
from weft import quantisation as quantisation
from weft._composites import *  # noqa: F403
from weft._core import DType as DType
from weft._core import backend as backend
from weft._core import cache_counters as cache_counters
from weft._core import target as target
from weft._errors import *  # noqa: F403
from weft._functions import *  # noqa: F403
from weft._fusion import *  # noqa: F403
from weft._operands import *  # noqa: F403
from weft._operations import *  # noqa: F403
from weft._value import Value as Value

__version__ = _core.version
