# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

people (thing):
  speech: [
    a man speaking, a woman speaking, a child speaking, conversation, whispering, mumbling, an announcement, narration,
    a lecture, an argument, sports commentary, a synthetic voice, a deep voice, a high voice, fast speech, slow speech,
    an angry voice, a cheerful voice, a sad voice, a calm voice, a frightened voice
    ]
  laughter: [giggling, chuckling]
  crying: [sobbing, a crying baby = baby cry]
  singing: [a man singing, a woman singing, a child singing, chanting, rapping, yodelling, a lullaby]
  breathing: [panting, gasping, sighing, wheezing, heavy breathing]
  coughing: [a dry cough, a wet cough]
  footsteps: [
    running, footsteps on gravel, footsteps on wood, footsteps in snow, high heels, marching, shuffling, stomping
    ]
  other: [
    speech = talking, shouting = yelling, screaming, laughter = laughing, crying, a baby, singing, whistling, breathing,
    coughing, sneezing, snoring, chewing, footsteps = walking, clapping = applause, cheering, a crowd, children playing,
    heartbeat, a heart murmur, babbling, chatter, booing, groaning, yawning, sniffing, blowing the nose,
    clearing the throat, hiccups, burping, gargling, swallowing, slurping = sipping, biting, kissing, finger snapping,
    a rumbling stomach, beatboxing, shushing
    ]

animals (thing):
  an animal call: [
    a dog, a cat, a cow, a sheep, a goat, a horse, a pig, a bird, a frog, insects, growling, howling, whimpering,
    grunting, snorting, braying, a lion, a wolf, a monkey, an elephant, whale song, dolphin clicks, a mouse,
    bats: bats squeaking, a rattlesnake, a seal: a seal calling
    ]
  a dog: [barking = dog bark: a dog barking, yapping, a puppy]
  a cat: [meowing, purring, a kitten]
  a cow: [mooing]
  a sheep: [bleating]
  a horse: [neighing]
  a pig: [oinking]
  a frog: [croaking]
  a bird: [
    birdsong, chirping = chirping birds, a hen = chicken, a rooster = cockerel, a duck, a crow, an owl, a pigeon = dove,
    geese, seagulls, a woodpecker, a cuckoo, a parrot, a turkey, squawking, a dawn chorus
    ]
  a hen: [clucking]
  a rooster: [crowing]
  a duck: [quacking]
  a crow: [cawing]
  an owl: [hooting]
  a pigeon: [cooing]
  insects: [crickets: crickets chirping, cicadas, bees, a mosquito, a fly: a buzzing fly]
  other: [
    an animal call = animal, flapping wings, hoofbeats, pattering paws, lapping: an animal lapping water, a cowbell
    ]

nature (thing):
  wind: [a gust, a breeze, howling wind, leaves in the wind]
  rain: [heavy rain, light rain, rain on a roof, rain on a window]
  running water: [a stream, a river, a waterfall, a fountain]
  fire: [a campfire = crackling fire, a roaring blaze]
  other: [
    wind, rain, thunder = thunderstorm, running water, waves = sea waves = surf: sea waves, fire, hail, a blizzard,
    lapping water, water drops, cracking ice, falling rocks, an earthquake, a falling tree, snapping twigs, dry leaves,
    shifting pebbles, escaping steam
    ]

vehicles (thing):
  an engine: [
    an idling engine = engine idling, a revving engine, an engine starting, a diesel engine, a two-stroke engine,
    a jet engine
    ]
  a car: [a passing car, a racing car, an electric car]
  a train: [a steam train, an underground train = subway, a train whistle, wheels on rails]
  an aircraft: [an airplane = aeroplane = plane, a helicopter]
  a boat: [a motorboat, a ship, rowing]
  a horn: [a car horn = honking, a foghorn, an air horn]
  a siren: [a police siren, an ambulance siren, a fire engine siren, an air-raid siren]
  other: [
    an engine, traffic, a car = automobile, a truck = lorry, a motorcycle = motorbike, a train, an aircraft,
    rotor blades, a boat, brakes, tyres on a road, a horn: a vehicle's horn, a siren, a bicycle bell, a bus, a tram,
    a tractor, a scooter, a bicycle, a skateboard, a propeller, a quadcopter, a rocket launch, skidding, air brakes,
    a reversing beep, a car door, windscreen wipers, an indicator ticking, a backfire, an exhaust, a gear change,
    a level crossing
    ]

machines and tools (thing):
  sawing: [a chainsaw, a hand saw, a circular saw]
  drilling: [a dentist's drill, a hammer drill]
  an alarm: [an alarm clock = clock alarm, a smoke alarm, a car alarm, a fire alarm]
  a telephone: [a ringtone, a dial tone, a busy signal, a vibrating phone]
  a clock: [a ticking clock = clock tick, a chiming clock]
  gunfire: [a machine gun, a rifle shot, artillery]
  typing: [a computer keyboard = keyboard typing, a typewriter]
  other: [
    a motor, a fan: an electric fan, air conditioning = air conditioner, a pump, gears, drilling, sawing, hammering,
    sanding, a lawn mower, a vacuum cleaner, a washing machine, a printer, typing, an alarm, a telephone, a clock,
    an explosion, gunfire = gunshot, fireworks, a jackhammer = pneumatic drill, an angle grinder, welding, filing metal,
    chopping wood, digging, a leaf blower, a generator, a compressor, a conveyor belt, hydraulics, a lathe,
    a stamping press, a pile driver, an excavator, a turbine, a valve, an air leak, a worn bearing, a slipping belt,
    a loose part rattling, an electric arc, a servo, a sewing machine, a lift = elevator, a cash register,
    a camera shutter, a mouse click, a buzzer, a notification, a video game, a heart monitor, sonar, morse code, chains,
    a referee's whistle
    ]

at home (thing):
  a door: [a creaking door, a slamming door, a knock at the door = door knock, a sliding door]
  glass: [breaking glass = glass breaking, clinking glasses]
  paper: [turning pages]
  other: [
    a door, a doorbell, keys: jangling keys, dishes, cutlery, glass: the sound of glass, paper: the sound of paper,
    a plastic bag, a zip = zipper, pouring, a running tap, a flushing toilet = toilet flush, frying, chopping,
    a television, a radio, a lock turning, a drawer, a cupboard, a light switch, creaking floorboards, moving furniture,
    curtains, a shower, a filling bath, a drain, brushing teeth, an electric shaver, a hair dryer, a kettle, boiling,
    a microwave, a blender, a coffee grinder, a dishwasher, a fridge, pots and pans, stirring,
    opening a can = can opening, a popping cork, ice cubes, striking a match, scissors, writing, sticky tape, velcro,
    cardboard, coins, sweeping, scrubbing, an aerosol, shuffling cards, rolling dice, a squeaky toy, a bursting balloon,
    a bouncing ball, a racket hitting a ball, a dropped object, wind chimes
    ]

music (thing):
  music: [
    background music, a dance beat, classical music, jazz, blues: blues music, rock music,
    heavy metal: heavy metal music, pop music, hip hop, reggae, country music, folk music, electronic music,
    ambient music, opera, soul music, funk, latin music, gospel music, film music, street music, live music,
    a marching band, a choir, an orchestra, a music box
    ]
  a musical instrument: [
    drums, a guitar, a piano, strings: string instruments, brass: brass instruments, woodwind, an organ: a pipe organ,
    a synthesizer, bells, a harp, a banjo, a ukulele, a sitar, a harpsichord, an accordion, a harmonica, bagpipes,
    cymbals, a gong, a tambourine, maracas, a xylophone, a didgeridoo
    ]
  drums: [a snare drum, a bass drum, hand drums, a drum roll, a drum machine]
  a guitar: [an acoustic guitar, an electric guitar, a bass guitar]
  strings: [a violin, a cello, a double bass]
  brass: [a trumpet, a trombone, a tuba, a french horn]
  woodwind: [a flute, a clarinet, an oboe, a saxophone]
  bells: [church bells, sleigh bells]
  other: [
    music, a musical instrument, a melody, a chord, an arpeggio, a bass line, strumming, plucking, a metronome,
    record scratching
    ]
