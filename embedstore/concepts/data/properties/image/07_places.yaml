# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  building: wall, window, roof, door, facade | sky, street
  room = indoors: wall, floor, ceiling
  landscape: "| sky"
  bridge, viaduct, suspension bridge, footbridge, overpass: long span, arch, suspension cables, support piers, railing, girders, deck spanning a river, row of arches, steel truss, tall towers with cables, stone arches, reflection under an arch, spanning a gap, steel framework, roadway high above the water, pylons | river, water
  road = highway = motorway = freeway: asphalt, road markings, lanes, vanishing point, crash barrier, kerb, winding, painted centre line, tarmac stretching into the distance, bend ahead, grass verge, yellow lines, empty lane, white dashed line, grey paved surface, converging edges, leading to the horizon | tree line, traffic
  street, alley, city, downtown, town, village, plaza, crosswalk, intersection: pavement, shopfront, rows of buildings, street lamp, traffic, pedestrian
  residential = residential area = suburb: dense housing, street grid, rooftops, driveway
  industrial = industrial area, factory, refinery, power station, warehouse: industrial roofs, smokestack, pipes, storage tank
  parking lot = car park, gas station = petrol station: parked vehicles, asphalt, painted bays
  airport, runway, airfield: long paved strip, control tower, parked aircraft, road markings
  railway = railroad = train station = railway station: rails, platform, railway sleepers, overhead wires
  harbour = harbor = port, marina, pier, dock: moored boats, masts, wooden planks, crane | water
  stadium, sports field, tennis court, baseball field, golf course, racetrack: grandstand, painted lines, floodlights, turf
  playground, amusement park: swing, slide, climbing frame, ferris wheel, colourful
  swimming pool: turquoise water, tiled edge, lane ropes, sun lounger
  park, garden, yard, courtyard: lawn, flower bed, footpath, hedge, bench
  cemetery = graveyard: gravestone, cross shape, lawn
  fountain, statue, monument, obelisk: carved stone, pedestal, bronze, spray | town square
  dam: concrete wall, spillway | reservoir
  cloud: fluffy, white billows, wispy, grey overcast, soft edges, sunbeams, puffy white masses, dark stormy billows, streaks of vapour, sunlit edges, towering cumulus, drifting overhead, white against blue, cottony texture, high in the air, layers of grey | blue sky, sky, sunset
  sky, sunrise, sunset, sunshine = shine: horizon, sun, orange glow, clouds, blue
  rain, storm, lightning: raindrops, storm clouds, wet ground, puddle, umbrella
  snow, ice, frost: white, snowdrift, icicles, crystalline
  fog = mist, haze, smoke: low contrast, grey veil, billowing plume
  fire = wildfire: flames, smoke, embers, orange glow
  skin lesion = lesion, mole (skin) = nevus = naevus: brown patch, even pigment, sharp border, round, pigment network, symmetrical, dots and globules, maybe light brown pigment, maybe dark brown pigment, maybe black pigment, maybe pink patch, maybe red patch, maybe purple patch, maybe white patch | skin, body hair
  x ray = radiograph = chest x ray: rib cage, lungs, spine, clear dark lung fields

building:
  house = home, cottage, bungalow, farmhouse, villa, mansion, cabin: pitched roof, chimney, porch, front door, gable, brick wall, tiled roof, front porch, two storeys, garage door, window shutters, eaves, front steps | front garden, driveway, lawn
  skyscraper, office building, apartment building, tower block: glass facade, rows of windows, tall, steel and glass, not roof, not door, soaring glass tower, dozens of storeys, spire on top, grid of windows, seen from below, slender high-rise silhouette, towering against the sky, vertical lines, reflective blue glass, concrete and steel | skyline, city
  castle, fortress, palace: turret, battlements, stone wall, stone towers, gatehouse, crenellated walls, round towers with conical roofs, massive grey keep, arrow slits, medieval stonework, ramparts, grey stone, narrow windows, weathered masonry | hills, hilltop
  church, cathedral, chapel, abbey, monastery: spire, stained glass, pointed arch, bell tower, cross shape
  mosque: dome, minaret, arch
  temple, pagoda, shrine, stupa: tiered roof, column, carvings
  tower, lighthouse = beacon, water tower, windmill: tall, cylindrical, lantern room, sails | coast
  barn, shed, stable, hut, boathouse: wooden planks, large doors, pitched roof | farm
  greenhouse: glass panes, rows of plants
  ruin: crumbling walls, column, rubble, not roof
room:
  kitchen: worktop, stove, cupboard, sink, fridge, kitchen tiles
  bedroom, hotel room, nursery: bed, pillow, bedside table, wardrobe, curtain
  bathroom: toilet, washbasin, bathtub, tiled wall, mirror, towel
  living room = lounge, lobby, waiting room: sofa, coffee table, television, rug, fireplace
  dining room, restaurant, cafe, cafeteria, bar, pub: dining table, rows of chairs, tablecloth, counter, bottles on shelves
  office, meeting room = conference room, computer room: desk, monitor, office chair, whiteboard
  classroom, lecture hall, auditorium, theatre = theater, cinema: rows of seats, blackboard, stage, desk
  library, bookshop = bookstore: bookcase, rows of books, aisle
  shop = store, supermarket = grocery store, bakery, market, mall: shelves of goods, aisle, counter, price tag
  gym: treadmill, dumbbell, exercise machines, mirror
  hospital, operating room, laboratory: hospital bed, medical equipment, fluorescent light
  corridor = hallway, staircase, elevator: doorway, vanishing point, stairs, railing
  museum, gallery: framed pictures, display case, statue
  garage, workshop, basement: workbench, tools on a wall, concrete floor
landscape:
  forest = woodland = woods, jungle = rainforest: tree trunk, dense trees, treetops, undergrowth, dappled light, green leaves, forest floor, autumn leaves, many tall trunks, leafy canopy, shafts of sunlight, ferns and moss, misty trees, shaded path, deep green shade, fallen leaves, wild vegetation, vertical lines of trunks, woodland floor
  mountain = alp, hill, valley, volcano: snowy peak, rocky slopes, ridge, summit, steep slope, crag, jagged peaks, snow-capped ridges, bare rock faces, distant blue range, forested slopes, towering above a valley, grey cliffs, pyramid shape | clouds
  glacier, iceberg, tundra, snowfield: blue ice, snow, crevasses | mountains
  sea = ocean: waves, horizon, open water, sea foam, deep blue water, ripples, rolling surf, flat blue horizon, whitecaps, sunlight glittering on water, endless water, breaking waves, band of blue under the sky, calm surface, foam, vast and empty | sunset, shore
  beach, coast = seashore, sandbar, island: sand, waves, shore, turquoise water
  lake = lakeside, pond, reservoir: calm water, reflection, shore, reeds
  river, stream, canal, waterfall: flowing water, riverbank, rapids, winding, rocks
  swamp, marsh, wetland: reeds, murky water, mud
  desert, dune: sand dunes, rippled, cracked earth, barren ground
  plain = prairie = grassland, meadow, pasture, savanna, field, herbaceous vegetation: flat open land, horizon, dry grass, tall grass, wide sky, wildflowers, level horizon, endless grass, golden fields, treeless expanse, flat green land, dry flat earth, straight skyline, yellow grassland, bands of field and sky, empty landscape, distant low hills
  farmland = farm, crop, orchard, vineyard: crop rows, patchwork of fields, hedgerows, soil
  cliff, canyon, cave, promontory: rock formation, layered rock, steep rock face
  coral reef: branching coral, colourful, tropical fish | underwater
skin lesion:
  melanoma: uneven pigment, ragged border, asymmetric, blue-white veil, dark pigment, radial streaks, not even pigment, not sharp border, not symmetrical, not round
  basal cell carcinoma: pearly pink nodule, branching blood vessels, ulcer, not brown patch, not even pigment, not pigment network
  keratosis, wart: scaly plaque, rough, crusty, waxy, not pigment network
  dermatofibroma: central white patch, nodule
  vascular lesion, angioma: red and purple blobs, blood vessels, not brown patch, not pigment network
  rash, eczema, psoriasis, acne: redness, scaly plaque, dry skin, swelling, not brown patch, not pigment network, not even pigment
x ray:
  pneumonia: lung opacity, hazy white patches, pleural effusion, not clear dark lung fields
