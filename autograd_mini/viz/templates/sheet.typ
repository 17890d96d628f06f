// A worksheet or its key, on one page. The rows share whatever height the rest leaves them.
#set document(title: data.title)
#set page(paper: "a4", margin: (x: 40pt, top: 36pt, bottom: 40pt))
#set text(size: 10pt)
#set block(spacing: 0pt)
#let (width, accent) = (515pt, rgb("#1b7f5c"))

// A row's two cells. `length` is its width in ems, by which a long one is made smaller.
#let blank(row, room, height) = {
  let written = [#formula(row.left, inline: true)~=]
  let working = row.at("working", default: ())
  if working != () { written += text(accent)[ #formula(working, inline: true)~=] }
  let answer = if "answer" in row { align(center, text(9pt, accent, weight: "bold", row.answer)) }
  (
    text(calc.min(10pt, room / row.length), written),
    rect(width: 44pt, height: calc.min(height - 2pt, 19pt), inset: 0pt, stroke: 0.5pt + muted, answer),
  )
}

#let heading-of(n, section) = block(inset: (top: 7pt, bottom: 4pt), width: 100%, {
  line(length: 100%, stroke: 0.4pt + muted)
  v(5pt)
  strong[#n. #section.title]
  for rule in section.rules { [#h(1.2em, weak: true) #box(text(9pt, muted, formula(rule, inline: true)))] }
})

#grid(
  columns: (auto, 1fr), align: (bottom, bottom + right), column-gutter: 20pt,
  text(16pt, strong(data.title)),
  if data.student == none [Name: #box(width: 150pt, line(length: 100%, stroke: 0.5pt))] else { data.student },
)
#v(10pt)
#block[#formula(data.task, inline: true) Work to 3 decimal places.]
#v(6pt)
#picture(data.figure, data.bounds, width, 158pt, largest: 0.68)
#v(6pt)
#align(center, formula(data.givens))

// Typst first tries a block of 1fr at the height of the page, and throws that away.
#block(height: 1fr, width: 100%, layout(room => if room.height < 700pt {
  let headings = data.sections.enumerate(start: 1).map(pair => heading-of(..pair))
  let spare = room.height - headings.map(each => measure(each, width: width).height).sum()
  let lines = data.sections.map(each => calc.ceil(each.rows.len() / each.columns)).sum()
  let height = calc.min(spare / lines, 34pt)
  for (heading, section) in headings.zip(data.sections) {
    let room = (width + 14pt) / section.columns - 58pt
    heading
    grid(
      columns: (room, 44pt) * section.columns, column-gutter: (0pt, 14pt) * section.columns,
      rows: height, align: horizon, ..section.rows.map(row => blank(row, room - 2pt, height)).flatten(),
    )
  }
}))
