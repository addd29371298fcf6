"""Every judgement of the package, for anybody's clustering."""

from clustertrust.workflows.audit.auditing import audit
from clustertrust.workflows.audit.result import Audit

__all__ = ["Audit", "audit"]
