import io

from pypdf import PdfReader

from custom_components.reports.pdf.fonts import shaped, width_of, wrapped
from custom_components.reports.pdf.page import Page
from custom_components.reports.typefaces import families_for, has_letter

# Of the fonts that come with Matplotlib, only others than the usual one have it.
RARE = "\N{MATHEMATICAL FRAKTUR CAPITAL A}"


def test_a_letter_that_the_usual_font_lacks_is_drawn_from_another():
    usual, other = families_for(f"a{RARE}")
    assert has_letter([other], RARE) and not has_letter([usual], RARE)
    assert len(shaped(RARE, 10, bold=False)) > 20


def test_arabic_letters_are_joined():
    assert width_of("شمس", 10) < 0.9 * sum(width_of(letter, 10) for letter in "شمس")


def test_any_script_can_be_searched_for():
    page = Page(file := io.BytesIO(), "")
    page.text(10, 10, text := "山田 किरण (1)")
    page.canvas.save()
    operations = PdfReader(file).pages[0].get_contents().operations
    assert [parts[1]["/ActualText"] for parts, name in operations if name == b"BDC"] == [text]


def test_no_line_is_wider_than_its_room():
    lines = wrapped("山田太郎" * 9 + " Иванов" * 9, 40, 8, 9)
    assert "".join(lines).count("山") == 9 and max(width_of(line, 8) for line in lines) <= 40
