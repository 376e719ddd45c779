# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  machine = machinery, lathe, milling machine, hydraulic press, printing press, loom, winch, pump, compressor, generator, electric motor, turbine, boiler: heavy metal frame, gears, control panel, pipes, painted steel | factory, workshop
  conveyor belt, assembly line: rollers, long moving belt, metal frame | factory
  robot, robot arm: jointed metal limbs, cable, white plastic, metallic
  machine part, gear = cog, pulley, piston, ball bearing, flange, gasket, valve, casting, rivet, hex nut, coil = coil spring, disk brake = disc brake, oil filter: machined steel, round, bolt holes, shiny, greasy
  pipe, pipeline, duct, hose, cable, wire, rope, knot: long and thin, cylindrical, coiled, twisted
  electronic component, capacitor, resistor, transistor, connector, diode: metal leads, tiny, black casing, printed markings | circuit board
  gauge, pressure gauge, odometer, speedometer, compass, scale (device) = weighing scales, oscilloscope: dial, pointer, scale markings, numbers
  wheel = car wheel, tyre = tire, paddlewheel: round, spokes, hub, black rubber, tyre tread
  grille: chrome bars, headlights, bumper, badge
  toiletry, soap, shampoo, lotion, sunscreen, perfume, hair spray, detergent, toothpaste, soap dispenser, deodorant: small bottle, label, pump top, coloured plastic | bathroom
  cosmetics, lipstick, face powder, nail polish, mascara: small glossy case, red tip, applicator brush, pink
  tissue, toilet paper = toilet tissue, paper towel, napkin, handkerchief, dishrag, nappy = diaper: white, soft folds, thin sheet, roll, perforated
  sponge: porous, yellow, rectangular | sink
  razor: blade, slim handle | washbasin
  medicine, pill = tablet (medicine), capsule, blister pack: small and round, white, foil, oval
  bandage, band aid = sticking plaster, plaster cast, neck brace, knee pad: white gauze, beige strip, wrapped | skin
  crutch, walking stick (aid), stretcher: long metal poles, padded grip | hospital
  glassware, test tube, vial, pipette, petri dish, measuring cup, hourglass: transparent, liquid, scale markings | laboratory
  stationery, eraser = rubber eraser, stapler, paper clip, pencil sharpener, sticky tape, glue, pencil box = pencil case, drawing pin: small, coloured plastic | desk, paper
  ruler = rule, slide rule, tape measure, spirit level, callipers = calipers: scale markings, numbers, long and thin
  document, receipt, ticket, passport, letter, form, invoice, postcard, greeting card, postage stamp, poster, calendar, book jacket, crossword puzzle, sheet music: printed text, paper, rectangular, rows of small print, logo
  map, globe: coloured regions, coastlines, place names
  web site = website = web page = screenshot: menu bar, printed text, icons, columns of text
  whiteboard, blackboard, noticeboard, scoreboard, easel: large flat panel, handwriting, frame | classroom
  ornament, figurine, trophy, medal, candlestick, piggy bank, totem pole: polished, small sculpted figure, gold, painted, pedestal | shelf
  gift = present, christmas stocking, wreath, garland, bouquet: ribbon, wrapping paper, colourful, decorated
  jack o lantern: carved face, orange, glow | night
  snowman, igloo: packed snow, white, round | snow
  lighter, matchstick = match, cigarette, ashtray: flame, smoke, small, ash
  fire extinguisher, gas cylinder, canister, jerrycan, oil drum: cylindrical, red paint, valve, label
  bell, chime, whistle, megaphone: flared mouth, brass, shiny
  armour = armor, breastplate, cuirass, chain mail, shield, scabbard: polished steel plates, rivets, engraving, metal rings | museum
  bow (weapon) = bow and arrow: curved limbs, taut string, arrow
  holster, belt, seat belt, lanyard: strap, buckle, leather, stitching
  wig, hair slide, headband: long hair, glossy strands | mannequin
  crown, tiara: gold, gemstone, pointed
  board game, chessboard, dominoes, playing cards, abacus: grid, small pieces, beads | table
  pool table: green felt, billiard balls, pockets, cue | pub
  gym equipment, treadmill, balance beam, horizontal bar, parallel bars, trampoline, punching bag, yoga mat: metal frame, padding, long bar | gym, gymnast
  goal = goalposts, basketball hoop, hurdle: net, white posts | sports field
  skate, roller skate, ice skate: laced boot, small wheels, blade
  snorkel: breathing tube, goggles | underwater
  puck: black disc | ice rink
  swing, slide, seesaw, carousel, ferris wheel, roller coaster, maypole: metal frame, chains, colourful, seat | playground, fairground
  hammock, sleeping bag, mosquito net, mattress, duvet: fabric, soft folds, quilted, mesh
  vending machine, cash machine = atm, slot machine = slot, gas pump, turnstile, cash register, safe: tall metal cabinet, keypad, digital display, slot
  switch = light switch, power socket, plug, smoke alarm: white plastic, small plate, buttons | wall
  door, sliding door, shoji, window, window screen, window shade, blinds, fire screen: rectangular frame, panel, glass panes, slats, handle | wall
  staircase (part), banister = bannister, balcony: railing, steps, wooden rail
  wall (structure), stone wall, brick wall, breakwater, megalith: stacked stones, mortar lines, weathered, rough
  roof, tile roof, thatch, dome, vault, arch, triumphal arch: overlapping tiles, curved, sloping, stonework | sky
  pole, flagpole, pylon, telegraph pole, radio mast, wind turbine, smokestack, pedestal: tall, slender, vertical | sky
  manhole cover, storm drain: round, cast iron, embossed | asphalt
  pothole: broken asphalt, ragged hole, puddle, cracked | road
  satellite dish, radio telescope, solar dish: large concave bowl, metal struts, white | sky
  oil rig = drilling platform: steel legs, crane, derrick | sea
  shipwreck = wreck: rusty hull, broken, barnacles | shore
  birdhouse, beehive = apiary, kennel, coop, hutch: small wooden box, entrance hole, sloping lid | garden
  nest: woven twigs, eggs, round hollow | branches
  spider web: fine threads, radial pattern, dew
  honeycomb: hexagonal, wax, golden
  hay = hay bale, straw: dry stalks, golden, round bundle | field
  wool, yarn, thread, velvet, silk, denim, lace: fibres, soft folds, woven, colourful
  bubble: transparent, spherical, iridescent
  fossil, trilobite: ridged imprint, segmented body, stone
  planet, moon, galaxy, star, nebula: glow, round, craters, points of light | night sky, black background
  handwritten digit = digit, handwriting, signature: pen strokes, loops, curved, straight lines | white background
  scan = medical image, ct scan, mri scan, ultrasound scan, mammogram: grey tissue, bright bone, cross-section | black background
  tumour = tumor, glioma, meningioma, cyst, polyp: rounded mass, bright patch, irregular outline, swelling
  fracture: break in a bone, thin dark line, displaced fragment
  histology slide, blood smear, cell, bacteria: cell nuclei, pink and purple stain, clusters of cells, round
  retina = retinal photograph = fundus: optic disc, blood vessels, orange, round
  wound, ulcer, scab, bruise, scar, burn, blister, pimple, insect bite, hives, sunburn: redness, swelling, crusty, discoloured patch | skin

dinosaur:
  triceratops: three horns, bony frill, not long neck, not sharp teeth
  tyrannosaurus: huge jaws, tiny arms, hind legs, not long neck, not bony plates
dog:
  schipperke: black fur, pointed ears, not floppy ears
  appenzeller, entlebucher, bernese: black white and tan coat, white blaze
  leonberg, bouvier des flandres: shaggy coat, dark muzzle, huge
  mexican hairless: hairless dark skin, large ears, not furry, not long fur, not short fur
  boston bull = boston terrier, french bulldog: flat face, large upright ears, stocky build, not floppy ears, not long snout
  old english sheepdog: shaggy grey and white coat, hair over the eyes
horse:
  sorrel, racehorse: reddish brown
fox:
  arctic fox: white fur, thick fur, not ginger fur
  grey fox, kit fox, fennec: grey fur, large ears
wolf:
  white wolf = arctic wolf: white fur, not grey fur
amphibian:
  tadpole: round head, long tail, swimming, not four legs
swan:
  black swan: black feathers, red beak, not white feathers
stork:
  black stork: black feathers, red beak, white belly
crustacean:
  barnacle: cone-shaped shells, cluster, not antennae, not jointed legs | rocks
plant:
  bonsai, topiary: clipped foliage, gnarled, small leaves | flowerpot
  rapeseed, mustard plant: yellow petals, dense field of blooms | field
  heather, bramble, wildflower: small purple blooms, tangled | moor
  duckweed, water plant: floating leaves | pond
  rose hip = hip: red berries, oval, thorns
  cardoon: spiky, purple tuft
tree:
  mangrove: arching roots | shallow water
  cherry tree, apple tree, fruit tree: blossom, hanging fruit | orchard
mushroom:
  coral fungus, hen of the woods, bracket fungus, gyromitra: frilly, branching, layered, wrinkled, not domed cap, not white spots, not gills under a cap
nut:
  acorn: scaly cup
  lentil, raisin, seed, grain, coffee bean, cereal, popcorn: many small pieces, dried, not hard brown shell, not kernel
food:
  seafood, fish fillet, caviar, grilled salmon, escargots: pink flesh, shells, lemon wedge, garnish
  tofu, marshmallow, sugar, salt, flour, dough: white, soft cubes, powdery
  jam, honey, syrup, ketchup, mustard, gravy, mayonnaise, chocolate sauce, jelly: thick glossy liquid, drizzle | jar, spoon
  stir fry, casserole, gumbo, goulash, chilli con carne, shrimp and grits: chunks in sauce, chopped vegetables, steam | pan
  meatball, salami, drumstick (food), roast chicken, turkey breast, lamb chop: browned meat, glaze, round
  flatbread, tortilla, pitta, chapati: flat, round, charred spots
  pickle, kimchi, sauerkraut: shredded vegetables, brine | jar
  spice: powder, pile, earth tones
  breakfast, buffet, huevos rancheros: fried egg, toast, many dishes
  shortcake, mochi, eclair, meringue, pavlova: whipped cream, berries, powdered sugar
drink:
  whisky, brandy, cider: amber colour, ice cubes
building:
  apartment block, office block, hotel, school, town hall, fire station, hospital building, prison: rows of windows, many storeys, entrance, brick wall
  hangar, silo, lumbermill, watermill: corrugated metal, large doors, cylindrical
  observatory, planetarium: dome, telescope
  synagogue, minaret, watchtower, pavilion, gazebo: arch, column, spire
  chalet, treehouse, log cabin, mobile home: wooden planks, pitched roof, porch
  yurt: round felt walls, conical, not window, not facade | grassland
  pyramid, amphitheatre = amphitheater, cliff dwelling, aqueduct: weathered stone, stepped tiers, arch, not window, not roof, not door
room:
  barbershop = hair salon = beauty salon: mirror, swivel chair, scissors
  toyshop, shoe shop, butcher shop, tobacco shop, confectionery, pharmacy, florist, clothing store, delicatessen: shelves of goods, display case, counter, price tag
  home theater, television studio, recording studio, control room, server room: screen, loudspeaker, rows of equipment, dim light
  stage, concert hall, ballroom, nightclub = discotheque, casino: stage lighting, crowd, curtain
  laundromat = laundry room: washing machine, laundry
  pantry, attic, storage room, wine cellar: shelves, boxes, jars, rafters
  airport terminal, subway station, bus station: waiting passengers, signs, long hall
  bowling alley: polished lanes, pins
  locker room, sauna: locker, bench, wood panelling
  altar: candle, cross shape, carvings, stained glass
landscape:
  geyser, hot spring: steam, jet of water, mineral crust
  badlands, butte, mesa, quarry: layered rock, barren ground, eroded slopes
  campsite: tent, bonfire, grass
  ski slope = ski resort: snow, chairlift, skier
  construction site = building site: scaffolding, crane, excavator, rubble
  landfill, junkyard = scrapyard: heaps of scrap, rusty, litter
  rice paddy: terraced fields, flooded, green shoots
  maze: clipped hedges, winding
  patio, terrace, porch, boardwalk: decking, outdoor chairs, railing
vehicle:
  chairlift, cable car, monorail: hanging cabin, overhead cable | mountains
  hovercraft, houseboat: flat hull, cabin | water
  plough = plow: row of steel blades | field, tractor
  barrow: single wheel, tray, two handles | garden
car:
  model t, classic car: spoked wheels, running boards, round headlamps, upright body, not alloy wheels, not low roofline
  beach wagon: long roof, tailgate
train:
  passenger car: sliding door
bus:
  double decker: two rows of windows, tall
person:
  teenager, student: youthful face, backpack, hoodie
  musician, singer, dancer: microphone, instrument in hand, arms raised | stage
  clown: face paint, red nose, colourful costume
  astronaut: spacesuit, helmet
  cowboy: cowboy hat, boots | ranch
  monk, nun, priest: robe
  hiker, climber, tourist: backpack, boots | mountains
  skier, snowboarder: goggles, skis, ski poles | snow
  gymnast: leotard, stretching | gym
  jockey: riding helmet, bright silks, riding | racetrack
  fisherman: fishing rod | water
  crowd, audience, sports team, family, couple: many faces, group of people
clothing:
  waistcoat, bulletproof vest, life jacket: sleeveless, buttons, pocket
  wetsuit, leotard, maillot, tights, tracksuit: tight stretchy fabric, glossy
  bathrobe, vestment, academic gown, cape, costume, stole, feather boa, hoopskirt, overskirt: long flowing hem, draped fabric, wide sleeves
  overalls, scrubs, spacesuit: pocket, long sleeves, zip
  headscarf, veil, bandana: draped fabric | head
headwear:
  bearskin: tall black fur, not brim
  bathing cap, shower cap: tight rubber, elastic rim, not brim
helmet:
  pickelhaube, football helmet: face guard, spike
bag:
  mailbag, packet, pouch, wrapper: printed label, crinkled, not zip, not strap
furniture:
  footstool, beanbag, deckchair, sun lounger, bassinet, barber chair: padding, fabric, low seat
  entertainment center, display case, plate rack, coat rack, lectern, workbench, counter: shelves, wood, glass doors
container:
  tub, lunchbox, toolbox, thermos, cocktail shaker, saltshaker = salt shaker: lid, handle, stainless steel, coloured plastic
  bottle cap = bottlecap, lens cap, thimble: small and round, crimped edge
  beer glass: froth, transparent, amber colour
  mortar, strainer, colander, sieve: round hollow, perforated, handle | worktop
  pallet: wooden slats, rough timber | warehouse
appliance:
  grill, rotisserie, waffle iron, crock pot, rice cooker: metal grid, lid, hot food | kitchen
device:
  cassette, compact disc, vinyl record, memory stick, hard drive: round spools, label, shiny disc, not buttons, not cable
  cassette player, cd player, tape player, record player, amplifier, games console, router: boxy, knob, digital display, indicator light
  earbuds, charger, virtual reality headset: white plastic, small
  digital clock: glowing digits, digital display
  tripod: three thin legs, not buttons, not cable
tool:
  kitchen utensil, rolling pin, tongs, grater, chopping board, peeler: wood, stainless steel | worktop
  crowbar, clamp, vice, anvil, trowel, pitchfork, sickle, shears, tweezers, scalpel, forceps, penknife, letter opener, needle: forged metal, pointed, blade
  angle grinder, blowtorch, soldering iron: sparks, cord, pistol grip
  plunger, dustpan, mousetrap, reel, spindle, potter's wheel: wood, round, spring
  magnifying glass = loupe: lens, round
instrument:
  bagpipes, panpipe, ocarina: row of pipes, finger holes
  maraca, drumstick (music), pick = plectrum, steel drum: wooden handle, painted, round
