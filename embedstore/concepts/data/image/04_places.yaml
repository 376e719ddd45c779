# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

water and shores (setting):
  water: [
    sea = ocean, lake, river, pond, stream = creek: a flowing stream, waterfall, canal, lagoon, bay: a coastal bay,
    estuary, fjord, reservoir, rapids: river rapids, rock pool = tide pool, hot spring, calm water, murky water,
    clear water, shallow water, deep blue water, open water, water surface
    ]
  other: [
    water, waves, underwater, beach, swamp, marsh = wetland, coast = coastline, shore = shoreline, riverbank, lakeside,
    island, coral reef, seabed, sea foam, wake: the wake behind a vessel, mudflat, sandbar, rocky shore, iceberg,
    ice floe, glacier, geyser, oasis, whirlpool
    ]

landscapes (setting):
  forest: [jungle = rainforest, pine forest, bamboo forest, broadleaf forest, misty forest]
  mountains: [mountain range, snowy peak, volcano, summit: a mountain summit]
  field: [ploughed field = plowed field, rice paddy, terraced fields, stubble field]
  rocks: [boulder, rock formation, scree, crag]
  other: [
    outdoors, mountains, hills, rocks, desert, savanna, forest = woodland, meadow, field: an open field, farm, pasture,
    garden, park, dirt track, valley, canyon = gorge, cliff, cave, sand dunes, plateau, ridge: a mountain ridge,
    slope: a steep slope, crater, lava, grassland = prairie = plain, tundra, moor = heath, scrubland, badlands,
    salt flat, forest floor, clearing: a forest clearing, countryside, farmland, orchard, vineyard, plantation, paddock,
    farmyard, ranch: a cattle ranch, vegetable patch, backyard, footpath = trail, campsite, wilderness, tropics, arctic,
    bare ground, leaf litter, cracked earth, ditch, landscape, tree line, stalactites
    ]

towns and roads (setting):
  road: [motorway = highway = freeway, street, country road, mountain road, alley, avenue, dirt road, wet road]
  bridge: [suspension bridge, arch bridge, footbridge, viaduct, overpass]
  other: [
    road, pavement = sidewalk, city, village, car park = parking lot: a parking lot, racetrack,
    railway station = train station, airport, runway, harbour = harbor = port, bridge,
    building site = construction site, stadium, sports field, playground, market, zoo, town, suburb, skyline, downtown,
    slum, town square = plaza, courtyard, driveway, junction = intersection, roundabout,
    pedestrian crossing = crosswalk, level crossing, tunnel, traffic, traffic jam, cycle lane, bus stop,
    platform: a station platform, rail yard, petrol station = gas station, toll booth, marina: a marina with moorings,
    pier = jetty, dock = quay, boardwalk, promenade, shipyard, container terminal, airfield, helipad, loading bay,
    industrial estate, scrapyard = junkyard, landfill, quarry, mine: an open-pit mine, dam, cemetery = graveyard,
    fairground = amusement park, campus, rooftop, patio = terrace, swimming pool, golf course, tennis court,
    basketball court, running track, ski slope, ice rink, skate park, arena, battlefield, shopfront, food stall,
    residential area, solar farm, wind farm
    ]

buildings (thing):
  building: [
    house, skyscraper, apartment block, office block, tower, castle, palace, fortress, church, mosque, temple,
    synagogue, pagoda, monastery, barn, factory, warehouse, hangar, stable: a stable for animals, shed, hut, greenhouse,
    windmill, watermill, silo, power station, refinery, school, hotel, town hall, observatory, boathouse, pavilion,
    fire station, prison, igloo, yurt
    ]
  house: [cottage, farmhouse, bungalow, mansion, villa, log cabin, chalet, terraced houses, treehouse]
  church: [cathedral, chapel]
  tower: [lighthouse, clock tower, water tower, control tower, cooling tower, minaret, watchtower]
  other: [building, ruins, monument, statue = sculpture, obelisk, pyramid, shrine, amphitheatre, gazebo, aqueduct]

parts of buildings (part):
  roof: [tiled roof, thatched roof, flat roof, gable]
  wall: [brick wall, stone wall, white wall, tiled wall, wood panelling]
  floor: [wooden floor, tiled floor, concrete floor]
  window: [skylight, bay window, shop window, rows of windows]
  door: [garage door, sliding door, front door]
  stairs: [spiral staircase, escalator, fire escape]
  other: [
    door, window, roof, chimney, wall, floor, ceiling, stairs = staircase = steps, balcony, arch,
    column = pillar: an architectural column, dome, facade, glass facade, spire = steeple, turret, battlements, moat,
    porch, veranda, awning, shutters: window shutters, windowsill, doorway, doorknob, gutter, drainpipe, railing,
    banister, ramp, beams: roof beams, vaulted ceiling, fireplace, lift = elevator, scaffolding, girders, altar, pews,
    carvings, gargoyle, mural, graffiti
    ]

indoor settings (setting):
  shop: [supermarket, bakery, butcher's shop, bookshop, clothes shop, pharmacy, florist]
  restaurant: [cafe, canteen = cafeteria, diner]
  other: [
    indoors, living room, kitchen, dining room, bedroom, bathroom, office, classroom, shop = store, restaurant, garage,
    hospital, laboratory, museum, stage: a theatre stage, corridor = hallway, party, nursery: a child's nursery, attic,
    basement = cellar, laundry room, pantry, lobby: an entrance lobby, waiting room, meeting room, lecture hall,
    library, art gallery, theatre = theater, cinema, concert hall, nightclub, pub, casino, gym, locker room,
    bowling alley, shopping centre = mall, showroom, workshop: a craft workshop, photo studio, television studio,
    server room, control room, operating theatre, hospital ward, hair salon, hotel room, courtroom, airport terminal,
    underground station, vehicle interior, passenger cabin, aisle, exhibition hall, ballroom, sauna
    ]

street furniture (setting):
  fence: [picket fence, chain-link fence, wooden fence, barbed wire]
  sign: [road sign, billboard, neon sign, shop sign, warning sign, signpost]
  road sign: [stop sign, speed limit sign]
  other: [
    fence, gate, bench, pole, street lamp = streetlight = lamppost, traffic light, sign, power lines, flag, tent,
    umbrella, pylon, telegraph pole, fire hydrant, postbox = mailbox, parking meter, phone box, bollard, traffic cone,
    crash barrier = guardrail, kerb = curb, road markings, manhole cover, storm drain, pothole, fountain, banner,
    bunting, planter, dumpster, litter = rubbish = garbage = trash, bike rack, kiosk, vending machine,
    cash machine = atm, security camera, satellite dish, radio mast, solar panel, wind turbine, weather vane,
    gravestone, scarecrow, picnic table, parasol, swing: a playground swing, slide: a playground slide, seesaw,
    climbing frame, sandpit, carousel, ferris wheel, roller coaster, grandstand, floodlights, scoreboard, buoy,
    turnstile, well: a stone well
    ]
