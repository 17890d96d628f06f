// A page for each step. If the figure is too small to read, it becomes a map beside a detail.
#set document(title: "Backpropagation, step by step")
// In a PowerPoint deck the title is text of the deck's own, and the page is what lies below it.
#let cut = if data.has_titles { 0pt } else { 46pt }
#set page(width: 960pt, height: 540pt - cut, margin: 0pt, fill: white)
#set text(size: 20pt)
#show heading: set text(20pt, weight: "regular")

#for slide in data.slides {
  let accent = rgb(if slide.phase == "Backward" { "#a23bb5" } else { "#1b7f5c" })
  page({
    if data.has_titles {
      let title = heading[#text(accent, weight: "bold", slide.phase) #h(0.6em) #formula(slide.title)]
      place(dx: 30pt, dy: 18pt, shrink-to-fit(title, 900pt, 24pt))
    }
    for part in slide.pictures {
      let (x, y, width, height) = part.area.map(length => length * 1pt)
      let shapes = part.shapes.map(i => data.shapes.at(i))
      place(dx: x, dy: y - cut, picture(shapes, part.bounds, width, height, alt: part.alt, clip: true))
    }
    place(dy: 376pt - cut, rect(width: 100%, height: 164pt, fill: rgb("#f5f6f9")))
    let written = stack(spacing: 0.8em, ..slide.lines.map(line => text(24pt, formula(line, accent: accent))))
    place(dx: 30pt, dy: 388pt - cut, shrink-to-fit(written, 900pt, 142pt))
    place(bottom + right, dx: -14pt, dy: -10pt, pdf.artifact(text(14pt, muted, [#slide.number / #data.count])))
  })
}
