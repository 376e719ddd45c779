# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

furniture (thing):
  furniture: [
    chair, table, desk, sofa = couch = settee, bed, cupboard = cabinet, wardrobe = closet, chest of drawers = dresser,
    bookcase = bookshelf, sideboard, stool, footstool = ottoman, beanbag, hammock, sun lounger, coat rack,
    filing cabinet, display case, lectern, locker, room divider, workbench
    ]
  chair: [armchair, office chair, rocking chair, folding chair, high chair, deckchair, dining chair, throne]
  table: [dining table, coffee table, bedside table = nightstand, dressing table, pool table]
  bed: [bunk bed, cot = crib, double bed, four-poster]
  other: [furniture, worktop = countertop, kitchen island, counter: a shop counter, mantelpiece]

furnishings (thing):
  lamp: [desk lamp, floor lamp, chandelier, lantern, ceiling light]
  carpet: [rug, doormat]
  blanket: [duvet = quilt]
  clock: [alarm clock, wall clock, grandfather clock]
  other: [
    pillow, blanket, carpet, curtain = drapes, lamp, mirror, picture frame, clock, vase, candle, towel, mattress,
    bed sheets, headboard, blinds: window blinds, tablecloth, place mat, napkin, lampshade, light bulb, fairy lights,
    candlestick, flowerpot, ornament, figurine, poster, tapestry, calendar, trophy, globe, hourglass, ashtray,
    coat hanger, light switch, power socket, radiator: a room radiator, ceiling fan, smoke alarm, baubles
    ]

kitchen and table (thing):
  bottle: [wine bottle, beer bottle, plastic bottle, water bottle, baby bottle, spray bottle, perfume bottle]
  cup: [mug, teacup, paper cup]
  cutlery: [fork: a table fork, spoon, knife, chopsticks]
  pan: [frying pan, saucepan, wok]
  appliance: [
    stove = cooker, fridge = refrigerator, oven, microwave, dishwasher, washing machine, toaster, kettle, blender,
    food mixer, coffee machine, vacuum cleaner, clothes iron, hair dryer, sewing machine, electric fan, air conditioner,
    heater, cooker hood
    ]
  other: [
    bottle, cup, wine glass, plate: a dinner plate, bowl, cutlery, pan: a cooking pan, appliance, sink: a kitchen sink,
    drinking glass = tumbler, saucer, teapot, jug = pitcher, jar, can = tin can: a tin can, thermos, tray, platter,
    cooking pot, baking tray, chopping board = cutting board, rolling pin, whisk, ladle, spatula, tongs, grater,
    colander, sieve, corkscrew, bottle cap, drinking straw, salt shaker, mortar and pestle, weighing scales, lunchbox,
    dish rack, crockery, coaster: a drinks coaster, menu: a restaurant menu, grill: a barbecue grill, egg carton,
    milk carton
    ]

bathroom and cleaning (thing):
  other: [
    toilet, bathtub = bath, shower, shower curtain, washbasin, tap = faucet: a water tap, toilet paper, soap, shampoo,
    toothbrush, toothpaste, razor, comb: a hair comb, hairbrush, cosmetics, sponge, bucket, mop, broom, dustpan,
    bin = trash can: a rubbish bin, laundry, washing line, clothes peg, ironing board, detergent, tissues,
    nappy = diaper
    ]

electronics (thing):
  computer: [laptop, desktop computer, tablet: a tablet computer]
  phone: [mobile phone = smartphone = cell phone, landline, rotary phone]
  camera: [video camera, webcam]
  other: [
    television = tv = tv monitor, computer, phone = telephone, camera, monitor = computer monitor: a computer monitor,
    computer mouse, printer, photocopier, projector, remote control = remote, game controller, games console, joystick,
    headphones, earbuds, loudspeaker, microphone, radio, record player, amplifier, vinyl record, cassette, compact disc,
    router: a network router, hard drive, memory stick, charger, plug: an electric plug, battery, calculator,
    cash register, typewriter, tripod, torch = flashlight, keypad, touchscreen, digital display, indicator light,
    virtual reality headset
    ]

paper and stationery (thing):
  other: [
    book, magazine, newspaper, notebook, envelope, postcard, postage stamp, greeting card, map, document, receipt,
    ticket, passport, bank card, banknote, coins, folder: a paper folder, clipboard, sticky note, pen, pencil, crayons,
    marker pen, eraser, stapler, paper clip, drawing pin, sticky tape, glue, scissors, paintbrush,
    palette: a painter's palette, easel, whiteboard, blackboard = chalkboard, noticeboard, sheet music,
    scroll: a paper scroll, book cover, open pages
    ]

toys and sports gear (thing):
  toy: [
    teddy bear, soft toy = stuffed animal, doll, action figure, puppet, toy car, building blocks, jigsaw puzzle, kite,
    spinning top, rubber duck, rocking horse, scale model
    ]
  ball: [soccer ball, tennis ball, golf ball, beach ball, rugby ball, billiard balls]
  other: [
    toy, ball = sports ball, balloon, dice, deck of cards, chessboard, board game, dominoes, frisbee,
    racket = tennis racket, baseball bat, baseball glove, golf club, hockey stick, shuttlecock, goalposts,
    basketball hoop, skis, ski poles, snowboard, skateboard, surfboard, roller skates, ice skates, dumbbell, barbell,
    treadmill, yoga mat, punching bag, trampoline, skipping rope, dartboard, hurdle, bow and arrow, sleeping bag,
    snowman, sandcastle, confetti, gift = present, origami
    ]

musical instruments (thing):
  musical instrument: [
    guitar, piano, violin, cello, double bass, harp, banjo, ukulele, drum, cymbals, tambourine, xylophone, trumpet,
    trombone, tuba, french horn, saxophone, clarinet, flute, harmonica, accordion, bagpipes, pipe organ, synthesizer
    ]
  guitar: [electric guitar, acoustic guitar]
  other: [musical instrument, piano keys, fretboard, music stand, bell, whistle]

parts of things (part):
  other: [
    handle, lid, blade, buttons, screen, keyboard, dial: a round dial, lens: a glass lens, cable: an electric cable,
    strap, zip = zipper, pocket, sleeve, armrest, backrest, cushion, drawer, shelf, frame: a rigid frame, knob, lever,
    hinge, latch, hook, spout, nozzle, rim: the rim of an object, pedestal, castors, wooden legs, metal legs, seat,
    tabletop, slats, bars: metal bars, panel: a flat panel, vent: an air vent, slot: a narrow slot, bristles, prongs,
    clasp, knot, loop: a loop of cord, cord, wick, stopper, narrow neck: the narrow neck of a vessel, clock face,
    roman numerals, aerial: a radio aerial, rows of keys, handset, padding: soft padding, label: a product label
    ]

containers (thing):
  box: [cardboard box, toolbox, gift box]
  other: [
    box, basket, crate, barrel, pallet, parcel, packaging, wrapper, pouch bag, tube: a tube container, canister,
    gas cylinder, oil drum, jerrycan, storage chest, safe: a steel safe, urn, cool box, tub: a plastic tub
    ]
