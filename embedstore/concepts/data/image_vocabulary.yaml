# Everyday visual concepts by topic. Model-written.

Colours and light: [
  red, orange, yellow, green, blue, purple, pink, brown, black, white, grey, beige, gold, silver, turquoise,
  black and white, colourful, pale, dark, bright, shadow, reflection, silhouette, backlit, sunlight, camera flash,
  neon light
  ]

Patterns and textures: [
  stripes, spots, checks, plaid, floral pattern, camouflage, zigzag, grid, swirls, speckled, blotchy, marbled, furry,
  fluffy, shaggy, hairy, woolly, scaly, spiky, smooth, rough, bumpy, wrinkled, cracked, shiny, matte, transparent,
  wet, dusty, muddy, rusty, woven, knitted, braided, porous, veined, ribbed, frilly, bubbly, slimy
  ]

Shapes: [
  round, oval, square, triangular, cylindrical, pointed, curved, spiral, flat, long and thin, boxy, streamlined,
  branching, symmetrical, irregular outline, tiny, huge
  ]

Materials: [
  wood, metal, chrome, glass, plastic, rubber, leather, fabric, denim, lace, paper, cardboard, ceramic, stone, brick,
  concrete, asphalt, tiles, marble, sand, gravel, soil, straw, wicker, rope, wire, ice, foam, fur, feathers, skin,
  bone
  ]

Parts of animals: [
  head, face, eyes, bulging eyes, nose, snout, muzzle, mouth, teeth, tongue, tusks, whiskers, pointed ears,
  floppy ears, round ears, horns, antlers, mane, long neck, beak, hooked beak, long beak, crest, wings,
  outspread wings, tail, long tail, bushy tail, four legs, long legs, short legs, thin legs, paws, claws, hooves,
  webbed feet, fins, shell, antennae, tentacles, belly, hump, udder
  ]

Parts of plants: [
  leaves, petals, stem, branches, tree trunk, bark, roots, thorns, pine needles, seeds, berries, blossom, moss
  ]

Parts of vehicles: [
  wheels, tyres, spokes, handlebars, pedals, headlights, windscreen, bumper, grille, number plate, side mirror,
  steering wheel, engine, exhaust pipe, trailer, driver's cab, cargo, cockpit, fuselage, propeller, jet engine,
  tail fin, landing gear, hull, deck, mast, sail, rails
  ]

Parts of things and buildings: [
  handle, lid, blade, buttons, screen, keyboard, dial, lens, cable, strap, zip, pocket, sleeve, armrest, backrest,
  cushion, drawer, shelf, frame, door, window, roof, chimney, wall, floor, ceiling, stairs, balcony, arch, column,
  dome, tower
  ]

Outdoor settings: [
  outdoors, sky, clouds, horizon, sunset, night, fog, rain, snow, smoke, fire, water, sea, waves, underwater, beach,
  lake, river, pond, swamp, mountains, hills, rocks, desert, savanna, forest, jungle, grass, meadow, field, farm,
  pasture, garden, park, autumn leaves, dirt track, road, motorway, street, pavement, city, village, car park,
  racetrack, railway station, airport, runway, harbour, bridge, building site, stadium, sports field, playground,
  market, zoo
  ]

Indoor settings: [
  indoors, living room, kitchen, dining room, bedroom, bathroom, office, classroom, shop, restaurant, garage, barn,
  factory, hospital, laboratory, museum, stage, corridor, party
  ]

People: [
  person, man, woman, child, baby, crowd, rider, driver, athlete, hand, arm, feet, hair, beard, smile, eyeglasses, hat,
  helmet, shirt, jacket, dress, trousers, shoes, gloves, uniform, jewellery
  ]

Poses and actions: [
  standing, sitting, lying down, sleeping, walking, running, jumping, flying, swimming, floating, perching, grazing,
  eating, riding, parked
  ]

Living things: [
  dog, cat, horse, cow, sheep, bird, fish, insect, reptile, rodent, herd, tree, bush, flowers, potted plant,
  mushroom
  ]

Vehicles and street furniture: [
  car, bus, truck, bicycle, motorcycle, train, boat, airplane, tractor, house, building, fence, gate, bench, pole,
  street lamp, traffic light, road sign, power lines, flag, tent, umbrella
  ]

Household things: [
  chair, table, desk, sofa, bed, pillow, blanket, carpet, curtain, cupboard, lamp, mirror, picture frame, television,
  computer, phone, clock, book, sink, stove, fridge, toilet, bathtub, towel, bottle, cup, wine glass, plate, bowl,
  cutlery, vase, candle, box, basket, bag, toy, ball, tool, musical instrument
  ]

Food: [
  food, fruit, vegetables, bread, meat, cake, drink
  ]

Things kept with animals: [
  collar, leash, saddle, bridle, cage, nest, bird feeder, hay, aquarium, net
  ]

Marks of the picture itself: [
  close-up, distant view, aerial view, side view, front view, blurry, motion blur, grainy, overexposed,
  plain background, white background, black background, blurred background, cluttered background, dark corners,
  border, text, logo, watermark, date stamp, handwriting, ruler, ink marks, sticker, drawing, cartoon, painting,
  old photograph
  ]
