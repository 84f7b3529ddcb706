{% macro rule(side, size) %}<w:{{ side }} w:val="single" w:sz="{{ size }}" w:space="0" w:color="000000"/>{% endmacro %}
{% macro runs(text, bold, marks="") %}
<w:r><w:rPr>{% if bold %}<w:b/>{% endif %}<w:sz w:val="{{ half_points }}"/></w:rPr>
{% for piece in text.split("\n") %}{% if not loop.first %}<w:br/>{% endif %}<w:t xml:space="preserve">{{ piece }}</w:t>{% endfor %}</w:r>
{% if marks %}<w:r><w:rPr><w:sz w:val="{{ half_points }}"/><w:vertAlign w:val="superscript"/></w:rPr><w:t>{{ marks }}</w:t></w:r>{% endif %}
{% endmacro %}
<w:tbl xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:tblPr>
<w:tblW w:w="{{ widths | sum }}" w:type="dxa"/>
<w:tblBorders>{{ rule("top", 10) }}{{ rule("bottom", 10) }}</w:tblBorders>
<w:tblLayout w:type="fixed"/>
<w:tblCellMar><w:left w:w="{{ margin }}" w:type="dxa"/><w:right w:w="{{ margin }}" w:type="dxa"/></w:tblCellMar>
</w:tblPr>
<w:tblGrid>{% for width in widths %}<w:gridCol w:w="{{ width }}"/>{% endfor %}</w:tblGrid>
{% if table.spanners %}
<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>
{% for title, count in table.spanners %}
<w:tc><w:tcPr><w:gridSpan w:val="{{ count }}"/><w:vAlign w:val="bottom"/></w:tcPr>
<w:p><w:pPr><w:pStyle w:val="TableText"/><w:keepNext/>{% if title %}<w:pBdr>{{ rule("bottom", 4) }}</w:pBdr>{% endif %}<w:jc w:val="center"/></w:pPr>{{ runs(title, true) }}</w:p></w:tc>
{% endfor %}
</w:tr>
{% endif %}
<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>
{% for cell in table.headers %}
<w:tc><w:tcPr><w:tcW w:w="{{ widths[loop.index0] }}" w:type="dxa"/><w:tcBorders>{{ rule("bottom", 6) }}</w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr>
<w:p><w:pPr><w:pStyle w:val="TableText"/><w:keepNext/><w:jc w:val="{{ table.aligns[loop.index0] }}"/></w:pPr>{{ runs(cell.text, true, cell.marks) }}</w:p></w:tc>
{% endfor %}
</w:tr>
{% for line in table.lines %}
{% set keep = one_page or loop.last or line.heading or loop.nextitem.indent > line.indent %}
<w:tr><w:trPr><w:cantSplit/></w:trPr>
{% for cell in line.cells %}
<w:tc><w:tcPr><w:tcW w:w="{{ widths[loop.index0] }}" w:type="dxa"/></w:tcPr>
<w:p><w:pPr><w:pStyle w:val="TableText"/>{% if keep %}<w:keepNext/>{% endif %}{% if loop.first and line.indent %}<w:ind w:left="{{ indent * line.indent }}"/>{% endif %}<w:jc w:val="{{ table.aligns[loop.index0] }}"/></w:pPr>{{ runs(cell.text, cell.bold or line.heading, cell.marks) }}</w:p></w:tc>
{% endfor %}
</w:tr>
{% endfor %}
</w:tbl>
