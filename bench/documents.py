"""Makes the benchmark's documents from what comes with Go. Takes Go's folder, and the folder to fill."""

import datetime
import subprocess
import sys
from email.message import EmailMessage
from pathlib import Path

import docx
import xlsxwriter
import xlwt
from reportlab.pdfgen.canvas import Canvas

go, out = Path(sys.argv[1]), Path(sys.argv[2])
formats, huge, many = out / "formats", out / "huge", out / "many"
sources = sorted(path for path in (go / "src").rglob("*.go") if path.is_file())
comments = [
    line[3:]
    for source in sources[::3]
    for line in source.read_text(errors="replace").splitlines()
    if line.startswith("// ") and line.isascii() and line.isprintable() and len(line) > 50
]


def make_prose(name: str, page: Path) -> None:
    """Has pandoc and LibreOffice turn one of Go's documents into each format for prose."""
    for extension in ["docx", "pptx", "epub", "html"]:
        target = formats / f"{name}.{extension}"
        subprocess.run(["pandoc", "--quiet", "-s", "-M", "title=Go", "-f", "html", page, "-o", target], check=True)
    convert = ["soffice", "--headless", "--convert-to", "pdf", "--outdir", formats, formats / f"{name}.docx"]
    subprocess.run(convert, check=True, capture_output=True)


def row(number: int) -> list[str | float | datetime.date]:
    source = sources[number % len(sources)]
    day = datetime.date(2020, 1, 1) + datetime.timedelta(number % 2000)
    return [number, f"{source.stem}-{number}", source.parent.name, number * 1.37 % 9000, day]


def make_xlsx(path: Path, rows: int) -> None:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.set_column(3, 3, None, book.add_format({"num_format": "#,##0.00"}))
        for number in range(rows):
            sheet.write_row(number, 0, row(number))


def make_xls(path: Path, rows: int) -> None:
    book = xlwt.Workbook()
    sheet = book.add_sheet("Files")
    for number in range(rows):
        for column, value in enumerate(row(number)):
            sheet.write(number, column, value)
    book.save(path)


def make_pdf(path: Path, pages: int, first_line: int) -> None:
    lines_per_page = 45
    pdf = Canvas(str(path))
    for page in range(pages):
        text = pdf.beginText(50, 780)
        for line in range(lines_per_page):
            text.textLine(comments[(first_line + page * lines_per_page + line) % len(comments)])
        pdf.drawText(text)
        pdf.showPage()
    pdf.save()


def make_docx(path: Path, paragraphs: int, first_line: int) -> None:
    document = docx.Document()
    for line in range(paragraphs):
        document.add_paragraph(comments[(first_line + line) % len(comments)])
    document.save(str(path))


for folder in [formats, huge, many]:
    folder.mkdir(parents=True)
for size, page, rows in [("small", "go_mem.html", 100), ("large", "go_spec.html", 10_000)]:
    make_prose(size, go / "doc" / page)
    make_xlsx(formats / f"{size}.xlsx", rows)
    make_xls(formats / f"{size}.xls", rows)
email = EmailMessage()
email["Subject"] = "The memory model"
email.set_content((formats / "small.html").read_text(), subtype="html")
(formats / "small.eml").write_bytes(bytes(email))
make_pdf(huge / "pages.pdf", 5000, 0)
make_xlsx(huge / "rows.xlsx", 600_000)
for number in range(1000):
    if number % 4:
        make_pdf(many / f"{number}.pdf", 3, number * 135)
    else:
        make_docx(many / f"{number}.docx", 135, number * 135)
