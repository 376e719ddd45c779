"""Downloads, atomic writes, wire formats and contact sheets."""

from embedstore.io.drafts import drafting

__all__ = ["drafting"]
