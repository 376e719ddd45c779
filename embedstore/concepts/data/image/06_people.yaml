# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

people (thing):
  person: [
    man, woman = lady, child = kid, baby = infant, teenager, elderly person, crowd, couple, family, group of people,
    rider, driver: a person driving, athlete, pedestrian, passenger, spectators = audience, tourist, student, worker,
    musician, singer, dancer, clown, bride, groom: a bridegroom, soldier, police officer, firefighter, doctor, nurse,
    chef, waiter, farmer, fisherman, sailor, pilot: a pilot in uniform, astronaut, scientist, teacher, photographer,
    street vendor, cowboy, monk, referee, hiker
    ]
  child: [boy, girl, toddler]
  rider: [cyclist, motorcyclist, jockey]
  athlete: [runner, swimmer, skier, surfer, gymnast, footballer, climber, scuba diver, sports team]
  worker: [builder: a construction worker, mechanic, office worker]
  other: [person = human, mannequin, robot]

the body (part):
  hair: [
    long hair, short hair, curly hair, straight hair, wavy hair, blond hair = blonde hair, black hair, brown hair,
    red hair, grey hair, dyed hair, ponytail, plaits, hair bun, fringe = bangs: a fringe of hair, dreadlocks
    ]
  beard: [goatee, stubble: stubble on a chin]
  makeup: [lipstick, eyeshadow, face paint, nail polish]
  other: [
    hand, arm, feet, hair, beard, smile = smiling, moustache = mustache, sideburns, bald head, eyebrows, eyelashes,
    lips, cheeks, chin, forehead, neck, shoulders, chest: a person's chest, torso, waist, elbow, wrist, fingers, thumb,
    fingernails, fist, knee, ankle, toes, bare feet, bare skin, muscles, freckles, dimples, tattoo, piercing, makeup,
    open mouth, frown, laughing, crying, angry face, surprised face, serious face, yawning, winking, sweat, portrait,
    selfie, lap: a person's lap
    ]

clothing (thing):
  clothing: [
    shirt, jacket, coat, dress, skirt, trousers = pants, shorts: a pair of shorts, jumper = sweater: a knitted sweater,
    suit: a business suit, uniform, waistcoat = vest, swimsuit, wetsuit, pyjamas = pajamas, bathrobe, underwear,
    overalls, apron, costume, kimono, sari, poncho, cape: a cape garment, robe, leotard, tracksuit, sports jersey,
    tights, socks, spacesuit, armour = armor, high-visibility vest, life jacket, baby clothes
    ]
  shirt: [t-shirt, polo shirt, blouse, tank top: a sleeveless top]
  jacket: [leather jacket, blazer, puffer jacket]
  coat: [raincoat, trench coat, fur coat, lab coat, parka]
  dress: [wedding dress, evening gown, summer dress]
  trousers: [jeans, leggings]
  jumper: [cardigan, hoodie, turtleneck]
  suit: [tuxedo]
  uniform: [military uniform, school uniform, scrubs: medical scrubs]
  swimsuit: [bikini]
  hat: [cap = baseball cap: a baseball cap, beanie, sun hat, cowboy hat, top hat, beret, bowler hat, party hat]
  helmet: [hard hat, riding helmet, crash helmet]
  shoes: [trainers = sneakers: sneakers, boots, sandals, high heels, slippers, flip-flops, loafers]
  boots: [wellingtons = rubber boots, hiking boots, ankle boots]
  gloves: [mittens, rubber gloves, boxing gloves]
  jewellery: [necklace, earrings, bracelet, finger ring, brooch, pendant, pearls, tiara]
  eyeglasses: [sunglasses]
  bag: [
    handbag = purse, backpack = rucksack, suitcase = luggage, briefcase, shopping bag, plastic bag, paper bag,
    duffel bag, sack
    ]
  other: [
    clothing = clothes, hat, helmet, shoes = footwear, gloves, jewellery = jewelry, eyeglasses = spectacles, bag, scarf,
    shawl, headscarf, turban, veil, hood: the hood of a garment, headband, bandana, wig, crown: a royal crown,
    necktie = tie, bow tie, belt, buckle, wristwatch = watch, wallet, goggles, face mask, badge, lanyard, medal, ribbon,
    shirt collar, cuff, lapel, shoelaces, sole: the sole of a shoe, seam, stitching, tassels, ruffles, neckline,
    long sleeves, short sleeves, sleeveless, knee pads, walking stick
    ]

poses and actions (pose):
  other: [
    standing, sitting, lying down, sleeping, walking, running, jumping, flying, swimming, floating, perching, grazing,
    eating, riding, parked, crouching, kneeling, leaning, stretching, crawling, climbing, diving, wading, soaring,
    hovering, taking off, landing, galloping, trotting, prowling, hunting, hiding, curled up, panting, snarling,
    licking, sniffing, pecking, grooming, nesting, basking, fighting, playing, chasing, drinking, looking at the camera,
    looking away, waving, pointing: a person pointing, clapping, hugging, kissing, shaking hands, holding something,
    carrying, pushing, pulling, lifting, throwing, catching, kicking, falling, posing, arms crossed, arms raised,
    thumbs up, petting, feeding, driving, towing, speeding, moored, queueing, marching
    ]

activities (pose):
  sport: [
    football = soccer: a soccer match, american football, rugby, basketball, baseball, tennis, table tennis: ping pong,
    badminton, volleyball, golf, hockey, cricket match, boxing: a boxing match, wrestling, martial arts,
    fencing: the sport of fencing, archery, gymnastics, athletics, weightlifting, cycling, skiing, snowboarding,
    skating, skateboarding, surfing, windsurfing, sailing, rowing, kayaking, rock climbing, horse racing, show jumping,
    motor racing, skydiving, snorkelling, bowling, marathon
    ]
  other: [
    sport, cooking, baking, dining, reading, writing, typing, studying, talking, phoning, singing, dancing,
    playing music, taking photos, shopping, cleaning, washing, ironing, sewing, knitting, gardening, digging,
    harvesting, ploughing, herding, fishing, camping, hiking, sunbathing, exercising, yoga, praying, teaching,
    giving a speech, repairing, welding, woodworking, shaving, brushing teeth, smoking, playing cards, video gaming,
    juggling, wedding, birthday, picnic, barbecue, concert, festival, parade, protest, ceremony, graduation, meeting,
    interview, circus, rodeo, air show, fashion show, christmas, halloween, fireworks, bonfire = campfire, accident,
    rescue
    ]
