# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  furniture: "| indoors, floor"
  container: ""
  appliance: control knobs, buttons, white plastic, stainless steel
  device = electronics: buttons, black plastic, cable
  tool: handle, steel | workbench
  weapon: steel
  instrument = musical instrument: "| musician, stage"
  toy: colourful, coloured plastic | child
  ball: spherical, seam
  waste = trash = rubbish = garbage = litter = refuse: crumpled, wrapper, torn, dirty, stained, packaging, foil pouch, food scraps, mixed scraps
  material: ""
  lamp = table lamp = desk lamp, lantern, chandelier, spotlight, torch = flashlight: lampshade, light bulb, glow, slender stand, round base, warm light, fabric shade on a stand, glowing shade, conical shade, jointed arm, brass stem, pool of light, switched on, warm yellow glow, curved metal neck | bedside table, desk
  candle: flame, wick, wax, glow
  clock, wall clock, alarm clock, analog clock, stopwatch, barometer, sundial: clock face, hour and minute hands, roman numerals, dial, round, ring of numbers, numbered dial, two pointing hands, round white face, ticks around a rim, wooden case, circular frame, glass front, brass rim | wall
  mirror, picture frame: frame, reflection, rectangular | wall
  pillow, cushion, quilt, blanket, towel, curtain, rug, carpet, doormat, tablecloth: fabric, soft folds, patterned fabric, woven
  toilet: white porcelain, seat and lid, cistern, oval bowl | bathroom, tiled wall
  sink = washbasin, bathtub = bath, shower: tap, white porcelain, drain, chrome | bathroom, tiled wall
  toothbrush, hairbrush, broom, mop, paintbrush, comb: bristles, long handle
  cutlery, fork, spoon, ladle, spatula, whisk, chopsticks: stainless steel, long handle, prongs, shiny | plate, table
  knife, cleaver, scissors: blade, sharp edges, handle, steel
  book, notebook, magazine, newspaper, comic book, binder, menu, envelope: open pages, printed text, book cover, paper, rectangular | shelf, desk
  pen, pencil, crayon, marker, ballpoint, fountain pen: long and thin, pointed tip, pocket clip | paper, desk
  coin, banknote = money: embossed, numbers, portrait, round
  key, padlock, lock, chain, buckle, hook, nail, screw, bolt, safety pin: metal, brass, shiny, screw thread
  skateboard, surfboard, snowboard, ski: long flat board, curved tip, printed design | snow, waves, skate park
  racket = tennis racket: strung oval head, grip | tennis court, tennis ball
  bat (sport) = baseball bat, golf club, hockey stick, paddle: long handle, tapered, grip | sports field
  baseball glove: brown leather, lacing, webbed pocket | sports field
  frisbee: disc, coloured plastic, flying | park
  kite (toy): colourful, long string, streamers, flying | sky, beach
  dumbbell, barbell: round weights, metal bar | gym
  tent: fabric, poles and ropes, triangular | campsite
  sign = road sign = traffic sign = street sign, stop sign, speed limit, billboard: pole, bold lettering, red border, round, triangular, arrow, numbers | road
  traffic light: red amber and green lamps, pole, black housing | junction
  fire hydrant, parking meter, mailbox = postbox, bollard, street lamp: short post, painted metal, red paint | pavement
  fence, gate, railing: row of posts, slats, wire mesh
  flag: waving cloth, pole, stripes | sky
  solar panel = solar cell: grid, dark blue, parallel lines, rectangular | roof

furniture:
  chair, dining chair, folding chair, rocking chair, office chair, stool, throne: backrest, seat, wooden legs, metal legs, slats, four legs and a backrest, slatted back, single seat, padded seat, curved wooden back, spindles, upright back, thin splayed legs | table
  sofa = couch = settee = studio couch, armchair: cushion, upholstery, armrest, wide padded seat, backrest, row of seat cushions, padded arms, long upholstered back, throw pillows, low and wide, plush fabric, soft leather, rolled arms, buttoned upholstery, low wooden feet | living room
  bench = park bench: slats, long seat, backrest, wood | park
  table, dining table = diningtable, coffee table, desk: tabletop, wooden legs, varnished wood, flat surface, metal legs, flat top on four legs, polished wooden top, round top on a pedestal, long rectangular top, turned legs, four straight legs, bare flat top, oak grain | chair, dining room, crockery
  bed, four poster, bunk bed, crib = cot, cradle: mattress, pillow, headboard, bed sheets, blanket, pillows against a headboard, duvet, wooden frame with a mattress, patterned bedspread, footboard, rumpled sheets, white linen, quilt, bedposts, neatly made, low and wide | bedroom, bedside table
  wardrobe = closet, cupboard = cabinet, locker: tall wooden doors, door handles, hanging clothes, shelf, boxy, wood panelling, pair of tall doors, mirrored door, clothes rail, tall wooden cabinet, sliding doors, drawers at the base, tall and rectangular, closed panelled doors, pale wood veneer, cornice on top | bedroom
  dresser = chest of drawers, chiffonier, nightstand, filing cabinet, sideboard: drawer, knob, varnished wood
  bookcase = bookshelf, shelf: rows of books, shelves, wood
container:
  bottle, wine bottle, beer bottle, water bottle, pop bottle, pill bottle, flask: narrow neck, bottle cap, label, transparent, green glass, cylindrical, tall, clear plastic, long neck with a cap, tall glass body, sloping shoulders, liquid inside, standing upright, amber glass, screw cap, slim silhouette, glass highlights, sealed top
  jar: lid, wide mouth, transparent, label, cylindrical
  can = tin can = tin: cylindrical, ring pull, aluminium, printed label, metal rim, shiny, short metal cylinder, pull tab on top, brand logo, ribbed tin, colourful printed aluminium, flat metal lid, red and silver, metallic sheen, bold lettering, straight sides
  cup, mug, teacup, coffee mug: handle, ceramic, saucer, rim, porcelain, hot drink, curved handle on the side, open round top, white china, printed ceramic, resting on a saucer, filled with coffee, loop handle, flared rim, floral decoration, small and round, glossy white glaze | table
  wine glass, goblet, drinking glass, beaker: transparent, thin stem and foot, rim, reflection | table
  bowl, soup bowl, mixing bowl: deep round hollow, rim, ceramic, glazed pottery, curved sides, wide open top, rounded sides on a small foot, glazed interior, hollow hemisphere, turned wood, painted rim, round opening seen from above, smooth glaze | table
  plate, saucer, platter, tray: flat round shape, wide rim, porcelain, decorated border, white ceramic, flat white disc, patterned rim, painted centre, shallow round china, gilt edge, blue and white pattern, circular, seen from above, floral decoration, shallow dish | table, cutlery
  pot, pan, frying pan, saucepan, wok, dutch oven, cauldron: handle, lid, cast iron, stainless steel | stove
  teapot, kettle, coffeepot, jug = pitcher, watering can: spout, handle, lid
  vase, urn, flowerpot: narrow neck, glazed pottery, curved sides | flowers
  box, carton, crate, parcel, chest: boxy, flaps, sticky tape, brown, wood
  basket, hamper: wicker, woven, handle
  bucket, barrel, bin = trash can = ashcan = dustbin: cylindrical, lid, handle, metal hoops
appliance:
  refrigerator = fridge: tall door, long handle, shelves of food, magnets, not control knobs | kitchen
  oven, stove, microwave, toaster, dishwasher: glass door, burners, digital display, boxy | kitchen, worktop
  washing machine = washer, dryer: round glass door, drum, boxy | laundry room
  blender, mixer, coffee machine = espresso maker: jug, spout | worktop
  vacuum cleaner = vacuum, hair dryer = hair drier, iron (appliance), sewing machine: nozzle, cord, handle
  fan = electric fan, heater, radiator, air conditioner: blades, vent, wire guard
device:
  television = tv = tvmonitor = tv monitor, monitor, screen: glowing screen, blank screen, rectangular, black bezel, stand, boxy, wide flat screen, picture on a screen, bulky tube casing, dark glass front, speaker grille, silver frame, rectangular screen | living room, desk, remote control
  computer, laptop, desktop computer: screen, keyboard, hinge, trackpad | desk
  keyboard = computer keyboard, typewriter, calculator: rows of keys, letters on keys, space bar, flat, rectangular, grid of square keys, qwerty layout, beige keys, black keys with white letters, number pad, long flat slab, grey plastic, staggered rows, seen at a slant | desk
  mouse (device) = computer mouse: scroll wheel, rounded shell | mouse pad, desk
  telephone = phone, dial telephone, pay phone: handset, keypad, coiled cord, rotary dial, receiver on a cradle, numbered push buttons, curly cord, small display, earpiece and mouthpiece, ring of finger holes, beige plastic, speaker holes | desk
  mobile phone = cell phone = smartphone = cellular telephone, tablet, ipod: touchscreen, slim rectangular body, rounded corners, app icons | held in a hand
  remote = remote control, game controller, joystick: rows of small buttons, slim body | sofa
  camera, webcam, projector, binoculars, telescope, microscope: lens, dial, strap | tripod
  headphones, loudspeaker = speaker, microphone, radio: mesh, padding, knob
  printer, photocopier, scanner: paper tray, boxy | office
  circuit board = pcb, microchip, hard disk, modem: green board, solder joint, copper traces, connector
  battery: cylindrical, metal terminals, label, not buttons, not cable
tool:
  hammer, mallet, axe = hatchet, pickaxe: heavy metal head, wooden handle
  screwdriver, chisel, wrench = spanner, pliers, corkscrew, can opener: metal shaft, rubber grip, metal jaws
  saw, chainsaw: serrated, blade | logs
  drill = power drill: pistol grip, metal bit, battery pack
  shovel = spade, rake, hoe: long handle, blade | soil
  ladder: rungs, aluminium
  syringe, thermometer, stethoscope: needle, tube, scale markings | hospital
weapon:
  gun, pistol = handgun, revolver, rifle, cannon: gun barrel, trigger, grip, black metal
  sword, dagger, spear: blade, hilt, pointed
instrument:
  guitar, acoustic guitar, electric guitar, banjo, ukulele: strings, fretboard, sound hole, tuning pegs, curved wooden body, long fretted neck, strumming, six strings, figure-of-eight body, headstock, frets, sunburst finish, pickguard
  violin, cello, double bass, harp: strings, varnished wood, carved scroll, bow held across strings
  piano, organ, accordion, synthesizer: black and white keys, glossy black case, pedals
  drum, tambourine, cymbal, gong, xylophone, marimba: drumsticks, round skin, metal rim
  trumpet, trombone, tuba, french horn, cornet, saxophone: brass, flared bell, valves, shiny
  flute, clarinet, oboe, bassoon, harmonica: long tube, silver keys, mouthpiece
toy:
  teddy bear = teddy, soft toy, doll, puppet: plush fur, button eyes, stitching, ribbon, not coloured plastic
  balloon: inflated, string, shiny | party
  lego, jigsaw puzzle, dice: interlocking pieces, studded
ball:
  soccer ball = football, volleyball, basketball, rugby ball, sports ball: stitched panels, leather | sports field
  tennis ball, golf ball, baseball, ping pong ball: fuzzy, dimpled, stitching | grass
material:
  cardboard: corrugated, brown, box, flaps, creased fold, torn edge, packing tape, shipping label, matte, flattened packaging
  paper: printed text, thin sheet, crumpled, folded, white, magazine page, newsprint, envelope, flyer, open pages
  glass (material), green glass, brown glass, white glass: transparent, bottle, jar, narrow neck, reflection, thick rim, green tint, amber tint, shiny, shattered
  metal: can, ring pull, metallic, shiny, dented, rusty, crushed can, ribbed tin, silver, lid
  plastic: bottle, bottle cap, translucent, moulded ridges, tub, label, crinkled, screw top, food container, thin film
  wood: wood grain, planks, knots, brown
  fabric = textile = cloth: woven, soft folds, stitching, thread
  leather: grain texture, stitching, brown, creased
  stone, concrete, brick, ceramic, tile, marble: rough, grey, speckled, veined, mortar lines
  organic waste = biological = food waste = compost: food scraps, peelings, rotten, mouldy, leftovers
  crack = cracked, scratch, dent, corrosion = rust, defect = defective = damaged: thin dark line, jagged, dark patch, chipped edge, discolouration, branching, pitted
