// What slides and worksheets share: setting a formula, and drawing a list of shapes.
#let data = json(bytes(sys.inputs.data))
#let (ink, muted) = (rgb("#1d2433"), rgb("#5b6578"))
#set document(date: none)
#set text(font: ("New Computer Modern", "New Computer Modern Math"), fill: ink)

#let indices(letters) = letters.clusters().map(c => {
  if c.contains(regex("[a-z]")) { math.italic(symbol(c)) } else if c == "T" { math.upright(c) }
  else { math.class("normal", c) }
}).join()

#let variable(base, sub, sup, italic) = {
  if sup == "" and base != "Σ" and base.match(regex("^[A-Za-z]+$")) != none {
    // Text is set several times as fast as an equation.
    if italic { text(style: "italic", base) } else { base }
    let letters = for c in sub { if c >= "a" { text(style: "italic", c) } else { c } }
    if sub != "" { text(0.72em, baseline: 0.25em, letters) }
  } else {
    let spoken = (base, sub, sup).filter(part => part != "").join(" ")
    let base = if base == "Σ" { math.inline(math.sum) }
      else if italic { math.italic(symbol(base)) } else { math.upright(base) }
    box(math.equation(alt: spoken, math.attach(base, br: indices(sub), tr: indices(sup))))
  }
}

#let bracket(height, side) = curve(
  stroke: 0.055em + ink, curve.move((0.12em + side * 0.12em, 0em)), curve.line((0.12em - side * 0.12em, 0em)),
  curve.line((0.12em - side * 0.12em, height)), curve.line((0.12em + side * 0.12em, height)),
)

#let in-brackets(rows) = {
  let height = rows.len() * 1.15em
  let numbers = grid(
    columns: rows.first().len(), rows: 1.15em, align: right + horizon, inset: (x: 0.3em), ..rows.flatten(),
  )
  stack(dir: ltr, bracket(height, 1), numbers, bracket(height, -1))
}

#let matrix(rows, caption) = {
  let height = rows.len() * 1.15em
  box(baseline: height / 2 + 0.95em, inset: (x: 0.15em), grid(
    align: center + bottom, rows: (height, 1.2em), in-brackets(rows), text(0.85em, muted, caption),
  ))
}

#let formula(pieces, inline: false, accent: ink) = for piece in pieces {
  if type(piece) == str {
    piece.replace("   ", "\u{2003}").replace("  ", "\u{2002}")
  } else if type(piece) == array {
    formula(piece, inline: inline, accent: accent)
  } else if piece.kind == "Symbol" {
    variable(piece.base, piece.sub, piece.sup, piece.italic)
  } else if piece.kind == "Fraction" {
    let (over, under) = (formula(piece.over), formula(piece.under))
    if inline { [#over/#under] } else {
      box(baseline: 0.78em, inset: (x: 0.1em), grid(
        align: center, inset: (x: 0.1em, y: 0.28em), over, grid.hline(stroke: 0.05em + ink), under,
      ))
    }
  } else if piece.kind == "Matrix" {
    matrix(piece.rows, formula(piece.caption, inline: true))
  } else if inline { piece.text } else { box(text(accent, weight: "bold", piece.text)) }
}

#let point(p) = (p.at(0) * 1pt, p.at(1) * 1pt)

#let draw-line(shape) = {
  let (points, colour) = (shape.points.map(point), rgb(shape.colour))
  let stretches = points.slice(1).chunks(3).map(three => curve.cubic(..three))
  place(curve(stroke: shape.thickness * 1pt + colour, curve.move(points.first()), ..stretches))
  if shape.head != () { place(polygon(fill: colour, ..shape.head.map(point))) }
}

#let draw-label(shape) = {
  let (x, y) = point(shape.at("at"))
  let lines = shape.lines.map(line => formula(line, inline: true))
  // A label with no size of its own is centred in a box that is larger than any.
  let (width, height) = if shape.size == none { (800pt, 100pt) } else { point(shape.size) }
  let look = (
    radius: shape.radius * 1pt,
    fill: if shape.fill != none { rgb(shape.fill) },
    stroke: if shape.stroke != none {
      (paint: rgb(shape.stroke), thickness: shape.thickness * 1pt, dash: if shape.dashed { "dashed" })
    },
  )
  set text(shape.text_size * 1pt, rgb(shape.colour))
  let body = if lines.len() == 1 { lines.first() } else { grid(rows: 21pt, ..lines.map(line => [#line])) }
  if shape.size == none and shape.fill != none { body = box(inset: (x: 4pt, y: 5pt), ..look, body) }
  place(dx: x - width / 2, dy: y - height / 2, block(
    width: width, height: height, ..if shape.size != none { look }, align(center + horizon, body),
  ))
}

#let scale-to-fit(bounds, width, height) = {
  let (left, top, right, bottom) = bounds.map(x => x * 1pt)
  calc.min(width / (right - left), height / (bottom - top))
}

// `shapes`, with `bounds` centred in a box of this size. A screen reader says `alt` in their place.
#let picture(shapes, bounds, width, height, largest: 1.5, alt: none, clip: false) = {
  let factor = calc.min(scale-to-fit(bounds, width, height), largest)
  let (x0, y0, x1, y1) = bounds.map(x => x * factor * 1pt)
  figure(alt: alt, block(width: width, height: height, clip: clip, pdf.artifact(place(
    top + left, dx: (width - x0 - x1) / 2, dy: (height - y0 - y1) / 2,
    scale(factor * 100%, origin: top + left, box(width: 0pt, height: 0pt, {
      shapes.filter(shape => shape.kind == "Line").map(draw-line).join()
      shapes.filter(shape => shape.kind == "Label").map(draw-label).join()
    })),
  ))))
}

// `body`, made smaller if it would not fit a box of this size.
#let shrink-to-fit(body, width, height) = context {
  let fits(factor) = measure(block(width: width / factor, body)).height * factor <= height
  let factor = range(20, 3, step: -1).map(n => n / 20).find(fits)
  let factor = if factor == none { 0.2 } else { factor }
  scale(factor * 100%, origin: top + left, reflow: true, block(width: width / factor, body))
}
