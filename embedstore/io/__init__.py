"""Downloads, atomic writes, wire formats, spreadsheets and contact sheets."""

from embedstore.io.downloads import cache_folder
from embedstore.io.drafts import drafting
from embedstore.io.privacy import portable, without_folders
from embedstore.io.spreadsheets import Sheet

__all__ = ["Sheet", "cache_folder", "drafting", "portable", "without_folders"]
