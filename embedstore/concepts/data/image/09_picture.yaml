# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

viewpoint and background (setting):
  aerial view: [satellite image]
  close-up: [macro photograph]
  plain background: [
    white background, black background, grey background, blue background, green background, red background,
    studio backdrop
    ]
  other: [
    close-up, distant view, aerial view, side view, front view, rear view, view from above, view from below, wide angle,
    fisheye, panorama, tilted view, cropped subject, centred subject, small subject, partly hidden, full-length view,
    through a window, behind bars, behind a fence, first-person view, plain background, blurred background = bokeh,
    cluttered background, leafy background, dark background, cut-out: a cut-out pasted on a background, held in a hand,
    mirror image, empty space
    ]

marks of the picture itself (setting):
  text: [
    caption, subtitles, handwriting, headline, printed text, numbers: printed digits, date stamp = timestamp,
    web address, copyright notice, signature: a handwritten signature, chinese characters, arabic script,
    cyrillic letters, calligraphy, speech bubble
    ]
  border: [white border, black border, black bars: a picture with black bars at its edges, circular frame]
  blurry: [motion blur]
  other: [
    blurry = blur = out of focus, grainy = noisy, overexposed, underexposed, dark corners = vignette,
    border: a picture with a border, text: written text, logo, watermark: faint text stamped over the picture,
    ruler: a measuring ruler, ink marks, sticker, pixelated, low resolution, compression artefacts = jpeg artifacts,
    sharp focus, high contrast, low contrast, oversaturated, washed out, colour cast, yellow tint, blue tint,
    lens flare, glare, dirty lens, drops on the lens, flash in the eyes, light trails, double exposure, scan lines,
    moire, halftone, glitch, inverted colours, photo filter, scale bar, colour chart, barcode, qr code, price tag,
    rubber stamp, drawn arrow, drawn circle, bounding box, crosshair, redaction bar, blurred face, emoji,
    icon: a small graphic icon, cursor, side marker: a letter marker on an x-ray, gel bubbles, coloured patch,
    finger over the lens, collage, split screen
    ]

kinds of picture (setting):
  drawing: [sketch, line art, doodle, technical drawing = blueprint]
  painting: [oil painting, watercolour = watercolor, abstract art]
  cartoon: [comic strip, anime, clip art]
  chart: [bar chart, line graph, pie chart]
  other: [
    drawing, cartoon, painting, old photograph, illustration, 3d render, pixel art, video game, screenshot, web page,
    scanned page, diagram, chart, spreadsheet, floor plan, infographic, advertisement, product photo, stock photo,
    snapshot: an amateur snapshot, film still, meme, instant photo, woodcut, thermal image, night vision,
    surveillance footage, dashcam footage, camera trap photo, micrograph, spectrogram, photo of a screen
    ]
