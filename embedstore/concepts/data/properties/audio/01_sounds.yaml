# Model-written. The format is described in embedstore/concepts/knowledge.py.
# A sound is named after its source, its action or both. Where the name has the action, that is no property of it.

other:
  dog = puppy: barking, growling, short bursts, a sharp attack, repetitive, harsh, gruff, yelping, panting
  cat = kitten: meowing, purring, high-pitched, wavering pitch, nasal, drawn-out calls
  bird: chirping, high-pitched, trilling, warbling, whistled notes, flapping wings | outdoors, a forest
  rooster = cockerel: crowing, shrill, drawn-out calls, piercing, hoarse, loud, falling pitch | a farm
  hen = chicken: clucking, cackling, short bursts, squawking, repetitive | a farm
  crow = raven: cawing, raspy, hoarse, harsh, repetitive | outdoors
  duck, goose: quacking, honking calls, nasal, raspy, repetitive | outdoors
  owl, pigeon = dove: hooting, cooing, hollow, soft, low-pitched, repetitive | outdoors
  seagull = gull: squawking, shrill, piercing, repetitive | a beach
  cow = cattle: mooing, low-pitched, drawn-out calls, bellowing, resonant | a farm
  sheep = lamb, goat: bleating, nasal, wavering pitch, tremolo | a farm
  pig: oinking, grunting, squealing, snorting, guttural | a farm
  horse: neighing, snorting, hoofbeats, wavering pitch | a farm
  lion, tiger, bear: roaring, growling, guttural, low-pitched
  wolf: howling, drawn-out calls, wavering pitch, growling
  frog = toad: croaking, guttural, repetitive, raspy, pulsing | a marsh, night-time outdoors
  insect, bee, fly, mosquito: buzzing, drone, continuous, wavering pitch, tiny wings beating
  cricket, cicada: chirping, high-pitched, trilling, pulsing, shrill, continuous | night-time outdoors
  rain = rainfall: pattering, dripping, splashing, hissing, wet, continuous, noisy, trickling, drops hitting the ground
  water drops = dripping: plop, wet, intermittent, plinking, splashing
  running water, stream, river, pouring water, running tap, shower: trickling, gurgling, splashing, bubbling, wet, continuous
  toilet flush = flushing toilet: gushing, gurgling, swirling water, a cistern refilling, wet | a bathroom
  waves = sea waves = surf = ocean: splashing, sloshing, whooshing, swelling and fading, roaring, noisy, wet, hissing foam | a beach, wind
  wind: whooshing, howling, whistling gusts, swelling and fading, rustling, noisy | outdoors
  thunder = thunderstorm: rumbling, boom, a long decay, deep bass, cracking | rain
  fire = campfire: crackling, popping, snapping, hissing, sizzling, irregular, burning wood
  explosion, gunshot = gun shot = gunfire: bang, boom, sudden, a sharp attack, a long decay, loud | echo
  fireworks: bang, boom, popping, crackling, whistling rockets, sudden | outdoors, a crowd
  baby = infant: crying, wailing, whining, high-pitched, wavering pitch, gasping, whimpering, a strained voice
  sneezing = sneeze: sudden, a single short sound, breathy, a sharp intake of breath, an explosive burst of air, nasal
  coughing = cough: short bursts, hoarse, breathy, raspy, guttural, an explosive burst of air
  breathing = breath: breathy, slow, rhythmic, air through the nose, panting, soft
  snoring = snore: guttural, slow, rhythmic, nasal, low-pitched, rattling, breathy
  laughing = laughter = laugh: giggling, chuckling, short bursts, breathy, a cheerful voice, repetitive
  screaming = scream, shouting = shout: loud, shrill, piercing, a strained voice, high-pitched
  speech = talking = conversation: spoken words, a human voice, pauses between phrases, wavering pitch
  children playing, crowd: overlapping sounds, shouting, chatter, laughter, many voices
  drinking = sipping = drinking sipping, eating = chewing: slurping, gulping, swallowing, wet, lips smacking, crunching
  brushing teeth: scrubbing, rubbing, rhythmic, wet, bristles | a bathroom
  clapping = applause: slapping, percussive, overlapping sounds, a rapid series of hits, a sharp attack | a crowd
  footsteps = walking: thud, rhythmic, tapping, crunching, shoes on a floor, percussive
  door knock = knock = knocking: thud, wooden, hollow, percussive, a rapid series of hits, knuckles on wood
  door creak = creak = creaking: squeaking, groaning hinges, wavering pitch, wooden, slow
  keyboard typing = typing = typewriter: clacking, tapping, click, a rapid series of hits, irregular, plastic keys
  mouse click: a single short sound, quiet, crisp, a sharp attack, a plastic button
  can opening: fizzing, popping, hissing, metallic, snapping
  glass breaking = breaking glass: shattering, tinkling, crash, sudden, high-pitched, falling shards
  clock: ticking, rhythmic, click, mechanical, quiet, repetitive, a steady beat, tapping
  alarm = alarm clock: beep, ringing, repetitive, electronic, piercing, loud
  telephone = phone = ringtone, doorbell: ringing, beep, electronic, repetitive, tonal
  siren: wailing, rising pitch, falling pitch, two alternating tones, loud, tonal | traffic
  horn = car horn: blaring, loud, steady tone, tonal, short bursts | traffic
  bell = church bells: ringing, chime, clang, metallic, resonant, a long decay
  engine = motor: rumbling, humming, chugging, throbbing, continuous, mechanical, low-pitched, vibrating
  car, truck, bus, motorcycle: a revving engine, rumbling, passing by, tyres on a road, mechanical | traffic
  train: wheels on rails, clatter, rumbling, rhythmic, passing by, screeching | a station
  airplane = aeroplane = aircraft: a jet engine, roaring, rumbling, whooshing, passing by, continuous
  helicopter: rotor blades, throbbing, pulsing, whirring, mechanical, continuous, vibrating, a turbine, rumbling, a rapid series of hits | outdoors
  air conditioner, fan, vacuum cleaner, hair dryer: humming, whirring, rushing air, drone, continuous, an electric motor
  washing machine, dishwasher: sloshing, whirring, humming, rhythmic, a spinning drum, mechanical
  chainsaw, lawn mower: a revving engine, a two-stroke engine, buzzing, harsh, loud, raspy, wavering pitch, mechanical
  drilling = drill, angle grinder: whirring, grinding, whining, an electric motor, harsh, loud | a building site
  jackhammer: pounding, a rapid series of hits, rattling, metallic, loud, mechanical | a building site
  hammering = hammer: pounding, bang, percussive, repetitive, a sharp attack
  hand saw = sawing: scraping, rhythmic, raspy, back-and-forth strokes, cutting wood
  music: melodic, rhythmic, a melody, harmonious, a chord, a steady beat
  singing = song, choir: melodic, a human voice, vibrato, long held notes, harmonious
  guitar, banjo, ukulele, harp: strumming, plucking, twang, a chord, melodic
  piano: a chord, an arpeggio, struck keys, a long decay, melodic
  violin, cello: bowed strings, vibrato, long held notes, melodic
  trumpet, trombone, tuba, saxophone: blaring, brassy, long held notes, melodic, loud
  flute, clarinet, oboe: breathy, mellow, long held notes, trilling, melodic
  drum, cymbal: percussive, rhythmic, thumping, a sharp attack, a steady beat

dog:
  dog bark = barking = bark: not barking, not panting, not growling
cat:
  meow = meowing: not meowing, not purring
bird:
  chirping birds = bird chirping = birdsong: not chirping
fire:
  crackling fire = crackling: not crackling
baby:
  crying baby = crying = cry: not crying
clock:
  clock tick = ticking clock = ticking = tick: not ticking
engine:
  engine idling = idling engine: steady tone
