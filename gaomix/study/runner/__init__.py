"""Execute the notebooks, and manage their parameters, manifests, claims and working copies."""

import sys

# nbformat's validator would spend a second on building this optional grammar of web addresses.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
