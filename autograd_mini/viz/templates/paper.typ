// What slides and worksheets share: setting a formula, and drawing a list of shapes.
#let data = json(bytes(sys.inputs.data))
#let (ink, muted) = (rgb("#1d2433"), rgb("#5b6578"))
#set document(date: none)
#set text(font: ("New Computer Modern", "New Computer Modern Math"), fill: ink)

#let formula(pieces, inline: false, accent: ink) = for piece in pieces {
  let inner = formula.with(inline: inline)
  if type(piece) == str {
    piece.replace("   ", "\u{2003}").replace("  ", "\u{2002}")
  } else if piece.kind == "Symbol" {
    let base = if piece.base == "Σ" { math.inline(math.sum) }
      else if piece.italic { math.italic(symbol(piece.base)) } else { math.upright(piece.base) }
    let script(text) = if text != "" {
      text.clusters().map(c => if c == "T" { math.upright(c) } else if c.contains(regex("[a-z]")) {
        math.italic(symbol(c)) } else { math.class("normal", c) }).join()
    }
    box(math.equation(math.attach(base, br: script(piece.sub), tr: script(piece.sup))))
  } else if piece.kind == "Fraction" {
    let (over, under) = (inner(piece.over), inner(piece.under))
    if inline { [#over/#under] } else {
      box(baseline: 0.78em, inset: (x: 0.1em), grid(
        align: center, inset: (x: 0.1em, y: 0.28em), over, grid.hline(stroke: 0.05em + ink), under,
      ))
    }
  } else if piece.kind == "Matrix" {
    let rows = piece.rows.map(row => row.map(cell => box(cell)))
    let numbers = math.equation(math.display(math.mat(
      ..rows, delim: "[", align: right, column-gap: 0.8em, row-gap: 0.4em,
    )))
    let caption = text(0.85em, muted, formula(piece.caption, inline: true))
    context {
      let height = measure(text(top-edge: "bounds", bottom-edge: "bounds", numbers)).height
      let height = calc.max(height, piece.rows.len() * 1.1em.to-absolute())
      box(baseline: height / 2 + 0.95em, inset: (x: 0.15em), grid(
        align: center + horizon, rows: (height, 1.2em), numbers, grid.cell(align: bottom + center, caption),
      ))
    }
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
  let (width, height) = if shape.size == none { (auto, auto) } else { point(shape.size) }
  let lines = shape.lines.map(line => box(height: 21pt, align(horizon, formula(line, inline: true))))
  let body = box(
    width: width, height: height, radius: shape.radius * 1pt,
    inset: (x: if shape.size == none { 4pt } else { 0pt }),
    fill: if shape.fill != none { rgb(shape.fill) },
    stroke: if shape.stroke != none {
      (paint: rgb(shape.stroke), thickness: shape.thickness * 1pt, dash: if shape.dashed { "dashed" })
    },
    align(center + horizon, text(16pt, rgb(shape.colour), stack(..lines))),
  )
  place(dx: x - 400pt, dy: y - 100pt, box(width: 800pt, height: 200pt, align(center + horizon, body)))
}

#let scale-to-fit(bounds, width, height) = {
  let (left, top, right, bottom) = bounds.map(x => x * 1pt)
  calc.min(width / (right - left), height / (bottom - top))
}

// `shapes`, with `bounds` centred in a box of this size.
#let picture(shapes, bounds, width, height, largest: 1.5) = {
  let factor = calc.min(scale-to-fit(bounds, width, height), largest)
  let (x0, y0, x1, y1) = bounds.map(x => x * factor * 1pt)
  block(width: width, height: height, place(
    top + left, dx: (width - x0 - x1) / 2, dy: (height - y0 - y1) / 2,
    scale(factor * 100%, origin: top + left, box(width: 0pt, height: 0pt, {
      shapes.filter(shape => shape.kind == "Line").map(draw-line).join()
      shapes.filter(shape => shape.kind == "Label").map(draw-label).join()
    })),
  ))
}

// `body`, made smaller if it would not fit a box of this size.
#let squeezed(body, width, height) = context {
  let fits(factor) = measure(block(width: width / factor, body)).height * factor <= height
  let factor = range(20, 3, step: -1).map(n => n / 20).find(fits)
  let factor = if factor == none { 0.2 } else { factor }
  scale(factor * 100%, origin: top + left, reflow: true, block(width: width / factor, body))
}
