"""OpenDocument spreadsheets, with empty space written as LibreOffice writes it."""

import zipfile

_NAMES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text", "manifest")
)


def _row(cells):
    """A number stands for that many empty cells."""
    filled = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    empty = '<table:table-cell table:number-columns-repeated="{}"/>'
    return "".join((empty if isinstance(cell, int) else filled).format(cell) for cell in cells)


def ods(path, *rows):
    """Each row is how often it comes, then its cells."""
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{times}">{_row(cells)}</table:table-row>'
        for times, *cells in rows
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {_NAMES}/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {_NAMES}><office:body><office:spreadsheet><table:table table:name="a">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path
