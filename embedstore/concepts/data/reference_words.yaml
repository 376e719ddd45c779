# Text concepts are centred on the mean of these words, an even sample of the vocabulary. They are listed apart so that
# a word's direction does not move when the vocabulary grows. Do not edit them.

image: [
  the colour silver, crimson, black spots, mosaic, cracked, corrugated, serrated, dirty, triangular, wedge, bamboo,
  canvas, wrapping paper, fur, ink, clouds, haze, splash, red feathers, long ears, spiral horns, claws, pink nose,
  round body, primate, ferret, chihuahua, polar bear, wombat, gull, quail, rooster, chameleon, honeybee, plankton,
  ear tag, pink petals, seed head, vine, olive tree, pansy, garland, avocado, gourd, stew, mashed potato, steak, pastry,
  cocktail, stream, island, rock formation, tundra, stalactites, playground, boardwalk, shopfront, watermill,
  control tower, shop window, awning, florist, meeting room, passenger cabin, pylon, wind turbine, boat, snowplough,
  cement mixer, gondola, space shuttle, a towed trailer, seat belt, jet bridge, elderly person, fisherman, mechanic,
  arm, bare feet, jumper, polo shirt, top hat, sunglasses, necktie, sitting, prowling, lifting, cricket match, cooking,
  exercising, air show, locker, lantern, fairy lights, paper cup, cup, corkscrew, cosmetics, printer, keypad, eraser,
  rocking horse, skateboard, drum, screen, tabletop, barrel, crowbar, shield, a box of matches, pipes, steel coil,
  frayed edge, dental x-ray, pale patch, cells under a microscope, surgical drape, rear view, headline, sticker,
  qr code, bar chart, night vision, brown glass, red fruit flesh, pink legs, irrigation circles, wet ground
  ]

audio: [
  silence, steady tone, piercing, swelling and fading, a continuous sound, a slow rhythm, slowing down, staccato, noisy,
  a dull sound, nasal, a wet sound, hoarse, robotic, boom, click, a droning sound, jingling, roaring, shattering,
  tapping, whining, crinkling, trickling, slamming, sputtering, shaking, boing, vibrating, a distant sound, mains hum,
  pink noise, a microphone bump, audio dropouts, a studio recording, a test tone, sped-up audio, canned laughter,
  a city street, a kitchen, inside a vehicle, a garden, a church, a supermarket, a motorway, a concert,
  a woman speaking, narration, a high voice, a calm voice, a crying baby, yodelling, heavy breathing, footsteps on wood,
  speech, singing, chewing, children playing, groaning, burping, kissing, a cat, a bird, grunting, a monkey,
  a rattlesnake, purring, croaking, a duck, a woodpecker, clucking, cooing, an animal call, a gust, rain on a roof,
  a fountain, running water, water drops, snapping twigs, an engine starting, an electric car, a helicopter, a foghorn,
  an engine, an aircraft, a vehicle's horn, a scooter, skidding, a backfire, a hand saw, a car alarm, a ticking clock,
  a computer keyboard, gears, a vacuum cleaner, a clock, an angle grinder, a generator, a pile driver, a slipping belt,
  a lift, a video game, a creaking door, clinking glasses, cutlery, a running tap, a lock turning, moving furniture,
  an electric shaver, a coffee grinder, opening a can, sticky tape, an aerosol, a racket hitting a ball,
  classical music, hip hop, opera, film music, a music box, woodwind, a ukulele, bagpipes, a didgeridoo,
  an acoustic guitar, a double bass, a clarinet, a musical instrument, plucking
  ]
