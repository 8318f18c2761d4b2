"""Makes a document of each kind in the current folder, with the features that a reader is apt to get wrong."""

import datetime
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pptx
import pypdf
import xlsxwriter
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm
from pypdf.annotations import Text
from reportlab.pdfgen.canvas import Canvas

W = nsdecls("w")
REVISION = 'w:author="Reviewer" w:date="2026-01-05T09:00:00Z"'

NUMBER_FORMATS: list[tuple[float, str]] = [
    (-500, "#,##0;[Red]#,##0"),
    (1234567, "#,##0,"),
    (1234567, '0.0,,"M"'),
    (-1234.5, "#,##0.00_);(#,##0.00)"),
    (0.256, "0.0%"),
    (1.005, "0.00"),
    (12345.678, "0.00E+00"),
    (0.00012345, "##0.0E+0"),
    (1.75, "# ?/?"),
    (0.3, "?/8"),
    (42, "00000"),
    (5551234567, "(000) 000-0000"),
    (1234.5, "[$€-407] #,##0.00"),
    (-7, '0 "DR";0 "CR"'),
    (1500, '[>=1000]0.0,"k";0'),
    (46000.75, "dd mmm yyyy hh:mm AM/PM"),
    (46000, "dddd, mmmm d, yyyy"),
    (1.5, "[h]:mm:ss"),
    (0.5000058, "mm:ss.0"),
    (0, '0;-0;"nil"'),
    (0.1 + 0.2, "General"),
]


def add_clause_numbering(document: docx.document.Document) -> None:
    """Numbers Heading 1 through its style, and defines two levels below it."""
    levels = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    definition = "".join(
        f'<w:lvl w:ilvl="{i}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for i, (kind, text) in enumerate(levels)
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {W} w:abstractNumId="90">{definition}</w:abstractNum>'))
    numbering.append(parse_xml(f'<w:num {W} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    document.styles["Heading 1"].element.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = 90


def add_clause(document: docx.document.Document, level: int, text: str) -> docx.text.paragraph.Paragraph:
    paragraph = document.add_paragraph(text)
    numbers = paragraph._p.get_or_add_pPr().get_or_add_numPr()
    numbers.get_or_add_ilvl().val = level
    numbers.get_or_add_numId().val = 90
    return paragraph


def make_contract() -> None:
    document = docx.Document()
    add_clause_numbering(document)
    document.sections[0].header.paragraphs[0].text = "Supply agreement, draft"
    document.add_heading("Payment", 1)
    clause = add_clause(document, 1, "The buyer pays within ")
    clause.add_run("thirty days").bold = True
    noted = clause.add_run(" of each invoice.")
    document.add_comment(noted, "Is that long enough?", author="Reviewer")
    price = add_clause(document, 1, "The price is ")
    price.add_run("$40").font.strike = True
    price.add_run(" $35 a vial.")
    price.add_run(" Floor price $31.").font.hidden = True
    add_clause(document, 2, "Freight is included.")
    add_clause(document, 2, "Duty is not.")
    document.add_heading("Goods", 1)
    dose = add_clause(document, 1, "Each vial holds 10")
    dose.add_run("6").font.superscript = True
    dose.add_run(" cells in H")
    dose.add_run("2").font.subscript = True
    dose.add_run("O.")
    term = document.add_paragraph("The term is ")
    term._p.append(parse_xml(f'<w:del {W} w:id="1" {REVISION}><w:r><w:delText>one year</w:delText></w:r></w:del>'))
    term._p.append(parse_xml(f'<w:ins {W} w:id="2" {REVISION}><w:r><w:t>two full years</w:t></w:r></w:ins>'))
    for is_ticked, label in [(1, "Cold chain"), (0, "Insurance")]:
        box = f'<w14:checkbox><w14:checked w14:val="{is_ticked}"/></w14:checkbox>'
        shown = f"<w:r><w:t>{'☒' if is_ticked else '☐'}</w:t></w:r>"
        paragraph = document.add_paragraph()
        control = f"<w:sdt {nsdecls('w', 'w14')}><w:sdtPr>{box}</w:sdtPr><w:sdtContent>{shown}</w:sdtContent></w:sdt>"
        paragraph._p.append(parse_xml(control))
        paragraph.add_run(" " + label)
    table = document.add_table(3, 5, "Table Grid")
    rows = [["Item", "Quarter one", "", "", "Total"], ["Vials", "11", "", "13", "24"], ["Boxes", "", "22", "23", "45"]]
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    table.cell(0, 1).merge(table.cell(0, 3)).text = "Quarter one"
    document.add_picture("swatch.png")._inline.docPr.set("descr", "A blue swatch")
    document.add_paragraph("Signed in duplicate.")
    document.save("contract.docx")


def make_formats() -> None:
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Formats"
    sheet.column_dimensions["A"].width = 40
    for row, (number, code) in enumerate(NUMBER_FORMATS, 1):
        sheet.cell(row, 1, number).number_format = code
    notes = book.create_sheet("Notes")
    notes.column_dimensions["A"].width = 30
    notes.append([CellRichText("Dose 10", TextBlock(InlineFont(vertAlign="superscript"), "6")), True, "x", "y"])
    notes.append(["Withdrawn offer", 9])
    notes.append(["Cancelled"])
    notes["A3"].font = openpyxl.styles.Font(strike=True)
    notes["B1"].comment = Comment("Checked twice", "Reviewer")
    notes.row_dimensions[2].hidden = True
    notes.column_dimensions["C"].hidden = True
    book.save("formats.xlsx")


def make_budget() -> None:
    with xlsxwriter.Workbook("budget.xlsx") as book:
        costs = book.add_worksheet("Costs")
        costs.set_column(0, 3, 14)
        money = book.add_format({"num_format": "#,##0.00", "bg_color": "#DDEEFF"})
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        costs.write_row(0, 0, ["Item", "Net", "Gross", "Due"], book.add_format({"bold": True}))
        for row, (item, net) in enumerate([("Rent", 1200), ("Power", 300), ("Water", 50)], 1):
            costs.write(row, 0, item)
            costs.write(row, 1, net, money)
            costs.write_formula(row, 2, f"=B{row + 1}*1.2", money, net * 1.2)
            costs.write_datetime(row, 3, datetime.date(2026, 3, row), day)
        chart = book.add_chart({"type": "column"})
        chart.add_series({"categories": "=Costs!$A$2:$A$4", "values": "=Costs!$B$2:$B$4"})
        chart.set_title({"name": "Net costs"})
        costs.insert_chart("A14", chart)
        costs.insert_textbox("A8", "Prices exclude delivery", {"height": 40})
        book.add_worksheet("Sum").write_formula("A1", "=SUM(Costs!C2:C4)", money, 1860)


def make_deck() -> None:
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Results"
    body = slide.placeholders[1].text_frame
    body.text = "Yield rose to 10"
    power = body.paragraphs[0].add_run()
    power.text = "6"
    power.font._element.set("baseline", "30000")
    detail = body.add_paragraph()
    detail.text, detail.level = "Mostly in spring", 1
    slide.notes_slide.notes_text_frame.text = "Mention the drought"
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Figures"
    table = slide.shapes.add_table(2, 3, Cm(1), Cm(4), Cm(20), Cm(3)).table
    for i, text in enumerate(["Region", "", "Share", "North", "Coast", "61%"]):
        table.cell(i // 3, i % 3).text = text
    table.cell(0, 0).merge(table.cell(0, 1))
    data = CategoryChartData()
    data.categories = ["Spring", "Autumn"]
    data.add_series("Tonnes", (71.5, 23))
    chart = slide.shapes.add_chart(XL_CHART_TYPE.PIE, Cm(1), Cm(8), Cm(15), Cm(9), data).chart
    chart.has_legend = True
    deck.save("deck.pptx")


def make_statement() -> None:
    page = Canvas("statement.pdf")
    rows = [
        ["Date", "Detail", "Debit", "Credit", "Balance"],
        ["02 Jan", "Opening", "", "", "900.00"],
        ["03 Jan", "Rent", "700.00", "", "200.00"],
        ["09 Jan", "Salary", "", "2,100.00", "2,300.00"],
    ]
    for y, row in zip(range(760, 0, -18), rows, strict=False):
        page.drawString(60, y, row[0])
        page.drawString(130, y, row[1])
        for x, text in zip([330, 420, 510], row[2:], strict=True):
            page.drawRightString(x, y, text)
    page.drawString(60, 600, "Surname")
    page.acroForm.textfield(name="f1", tooltip="Surname", value="Example", x=130, y=594, height=20)
    page.drawString(60, 560, "Resident")
    page.acroForm.checkbox(name="resident", checked=True, x=130, y=554)
    page.showPage()
    page.drawImage("swatch.png", 60, 300, 400, 400)
    page.save()
    pdf = pypdf.PdfWriter(clone_from="statement.pdf")
    pdf.add_annotation(0, Text(rect=(60, 500, 80, 520), text="Query the rent"))
    pdf.add_attachment("receipt.txt", b"paid")
    pdf.write("statement.pdf")


def make_email() -> None:
    email = EmailMessage()
    email["From"], email["To"], email["Subject"] = "Büro <office@example.com>", "team@example.com", "Größe der Dosis"
    email.set_content("The dose is a million cells.")
    email.add_alternative("<p>The dose is 10<sup>6</sup> cells à la carte.</p>", subtype="html", charset="latin-1")
    email.add_attachment(b"%PDF-1.4", maintype="application", subtype="pdf", filename="Übersicht.pdf")
    Path("message.eml").write_bytes(bytes(email))


Image.new("RGB", (60, 60), "steelblue").save("swatch.png")
make_contract()
make_formats()
make_budget()
make_deck()
make_statement()
make_email()
