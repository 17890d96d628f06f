// Worksheets or their keys, each from a new page. Text is 10 pt, so that subscripts are 7 pt.
#set document(title: data.title)
#set page(paper: "a4", margin: (x: 40pt, y: 36pt))
#set page(height: auto) if not data.paginated
#set text(size: 10pt)
#set block(spacing: 0pt)
#show heading.where(level: 1): set text(16pt)
#show heading.where(level: 2): set text(10pt)
#let (width, accent, figure-scale) = (515pt, rgb("#17694d"), 0.64)

#let line-of(pieces) = formula(pieces, inline: true)

#let given(each) = box(inset: (x: 0.6em, y: 3pt), {
  line-of(each.label)
  " = "
  if each.rows.flatten().len() == 1 { each.rows.first().first() } else {
    box(baseline: each.rows.len() * 1.15em / 2 - 0.25em, in-brackets(each.rows))
  }
})

// A box's two cells: what is asked, and the frame for the answer.
#let cells(each, height) = {
  let asked = [#line-of(each.label)~=]
  if each.at("working", default: ()) != () { asked += text(accent)[ #line-of(each.working)~=] }
  let answer = if "answer" in each { align(center, text(9pt, accent, weight: "bold", each.answer)) }
  let frame = rect(width: 44pt, height: calc.min(height - 2pt, 19pt), inset: 0pt, stroke: 0.5pt + muted, answer)
  (
    grid.cell(inset: (y: 3pt), asked),
    grid.cell(inset: (y: (height - frame.height) / 2), frame),
  )
}

#let section(n, each, height) = {
  block(width: 100%, stroke: (top: 0.4pt + muted), inset: (top: 6pt, bottom: 4pt), {
    show heading: it => strong(it.body)
    heading(level: 2)[#n. #each.title (#each.marks)]
    if each.rules != () {
      block(above: 6pt, text(muted, each.rules.map(rule => box(line-of(rule))).join(h(1.5em, weak: true))))
    }
  })
  for (columns, is_wide) in ((each.columns, false), (1, true)) {
    grid(
      columns: (1fr, 44pt) * columns, column-gutter: (2pt, 10pt) * columns, align: horizon,
      ..each.boxes.filter(box => box.is_wide == is_wide).map(box => cells(box, height)).flatten(),
    )
  }
}

#for sheet in data.sheets {
  pagebreak(weak: true)
  // A second page says whose it is.
  set page(footer: align(right, text(8pt, muted, sheet.name))) if data.paginated
  grid(
    columns: (1fr, auto), align: (bottom, bottom + right), column-gutter: 20pt,
    heading(level: 1, sheet.title),
    if sheet.name == none [Name: #box(width: 150pt, line(length: 100%, stroke: 0.5pt))]
    else { block(width: calc.min(240pt, sheet.name.len() * 8pt), sheet.name) },
  )
  for paragraph in sheet.instructions { block(above: 10pt, paragraph) }
  block(above: 10pt, below: 6pt)[#sheet.task.map(line-of).join(" ") Work to 3 decimal places.]
  if sheet.figure != none {
    let (shapes, bounds, alt) = sheet.figure
    let height = (bounds.at(3) - bounds.at(1)) * figure-scale * 1pt
    picture(shapes, bounds, width, height, largest: figure-scale, alt: alt)
  }
  block(above: 4pt, width: 100%, align(center, sheet.givens.map(given).join([ ])))
  for (n, each) in sheet.sections.enumerate(start: 1) {
    block(breakable: false, width: 100%, above: 6pt, section(n, each, sheet.row_height * 1pt))
  }
}
