<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<w:numbering xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
  <w:abstractNum w:abstractNumId="1">
    {{- range 9}}
    <w:lvl w:ilvl="{{.}}">
      <w:start w:val="1"/><w:numFmt w:val="bullet"/><w:lvlText w:val="{{pick . "•" "–"}}"/>
      <w:pPr><w:ind w:left="{{indent .}}" w:hanging="425"/></w:pPr>
    </w:lvl>
    {{- end}}
  </w:abstractNum>
  {{- range $list := .Lists}}
  <w:abstractNum w:abstractNumId="{{.ID}}">
    {{- range next .Level}}
    <w:lvl w:ilvl="{{.}}">
      <w:start w:val="{{$list.Start}}"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%{{next .}}."/>
      <w:pPr><w:ind w:left="{{indent .}}" w:hanging="425"/></w:pPr>
    </w:lvl>
    {{- end}}
  </w:abstractNum>
  {{- end}}
  <w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num>
  {{- range .Lists}}
  <w:num w:numId="{{.ID}}"><w:abstractNumId w:val="{{.ID}}"/></w:num>
  {{- end}}
</w:numbering>
