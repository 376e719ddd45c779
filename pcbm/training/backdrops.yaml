# Model-written. Words of the vocabulary for what plainly surrounds a thing, or marks a whole picture or recording. They
# may explain any class that clearly shows them. Words that only bring a class to mind, such as "zoo", are not here.

image: [
  water, open water, sea, lake, river, underwater, beach, sand, snow, grass, forest, bamboo forest, desert, mountains, rocks, field,
  sky, blue sky, clouds, sunset, night, fog, rain, road, street, city, rails, indoors, kitchen, bedroom, bathroom,
  living room, office, fence, brick wall, carpet, wooden floor, bed, sofa, bench, held in a hand,
  white background, black background, aerial view, black and white, sketch, line art, cartoon, painting, 3d render,
  screenshot, old photograph, watermark, caption, date stamp, ruler, ink marks, dark corners
  ]

# "Indoors" is not here: CLAP hears it in the crowing of roosters.
audio: [
  a city street, a large hall, inside a vehicle, echo, background noise, static, mains hum,
  wind on the microphone, clipping, telephone quality, background music, traffic, rain, wind, a crowd
  ]
