# Everyday sound concepts by topic. Model-written.

Loudness and pitch: [
  loud, quiet, silence, high-pitched, low-pitched, rising pitch, falling pitch, wavering pitch, steady tone,
  deep bass, getting louder, fading away
  ]

Timing: [
  continuous, intermittent, rhythmic, irregular, repetitive, fast, slow, sudden, a single short sound,
  a long sustained sound, pulsing
  ]

Timbre: [
  tonal, noisy, harsh, soft, shrill, muffled, bright, dull, hollow, metallic, wooden, breathy, raspy, nasal, melodic,
  percussive, mechanical, electronic, wet
  ]

Kinds of sound: [
  bang, beep, boom, bubbling, buzzing, chime, clang, clatter, click, crackling, crash, creaking, crunching, dripping,
  drone, fluttering, grinding, gurgling, hissing, humming, jingling, knocking, popping, rattling, ringing, roaring,
  rumbling, rustling, scraping, scratching, screeching, shattering, sizzling, sloshing, snapping, splashing,
  squeaking, tapping, tearing, thud, ticking, wailing, whining, whirring, whooshing
  ]

People: [
  speech, a man speaking, a woman speaking, a child speaking, conversation, whispering, shouting, screaming,
  laughter, crying, a baby, singing, whistling, breathing, panting, coughing, sneezing, snoring, chewing, footsteps,
  running, clapping, cheering, a crowd, children playing, heartbeat
  ]

Animals: [
  an animal call, barking, growling, howling, whimpering, meowing, purring, mooing, bleating, neighing, grunting,
  clucking, crowing, quacking, cawing, hooting, birdsong, chirping, flapping wings, croaking, insects, crickets,
  hoofbeats
  ]

Nature: [
  wind, rain, thunder, running water, a stream, waves, a waterfall, fire, leaves in the wind
  ]

Vehicles: [
  an engine, an idling engine, a revving engine, traffic, a passing car, a truck, a motorcycle, a train, an aircraft,
  rotor blades, a boat, brakes, tyres on a road, a horn, a siren, a bicycle bell
  ]

Machines and tools: [
  a motor, a fan, air conditioning, a pump, gears, drilling, sawing, hammering, sanding, a lawn mower,
  a vacuum cleaner, a washing machine, a printer, typing, an alarm, a telephone, a clock, an explosion, gunfire,
  fireworks
  ]

At home: [
  a door, a doorbell, keys, dishes, cutlery, glass, paper, a plastic bag, a zip, pouring, a running tap,
  a flushing toilet, frying, chopping, a television, a radio
  ]

Music: [
  music, background music, drums, a guitar, a piano, strings, brass, a flute, an organ, a synthesizer, bells,
  a choir, an orchestra, a dance beat
  ]

Settings: [
  indoors, outdoors, a small room, a large hall, a city street, the countryside, a forest, a farm, a beach,
  a kitchen, an office, a restaurant, a factory, a building site, a station, inside a vehicle, underwater
  ]

Marks of the recording itself: [
  nearby, distant, echo, reverberation, background noise, static, white noise, mains hum, wind on the microphone,
  handling noise, distortion, clipping, a low-quality recording
  ]
