# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  person = human = people = pedestrian: face, hair, arm, hand, shoulders, clothing, standing, smile, eyebrows, walking, human figure, head and shoulders, bare arms, posing, looking at the camera
  clothing = clothes = garment: fabric, seam, stitching
  footwear = shoe: sole, toe cap, heel, stitching | feet
  headwear = hat: "brim, fabric | head"
  bag: strap, zip, handle, pocket
  jewellery = jewelry, necklace, bracelet, earring, ring, brooch, pendant: gold, silver, gemstone, shiny, beads, fine chain
  watch = wristwatch = digital watch: clock face, strap, buckle, dial | wrist
  glasses = eyeglasses = spectacles, sunglasses, goggles: pair of lenses, thin frame, dark lenses, folding arms | face
  umbrella, parasol: fabric dome, ribs and spokes, curved handle | rain
  mask = face mask, gas mask, ski mask, oxygen mask: covered mouth, ear loops, strap | face
  helmet, hard hat, crash helmet: hard rounded shell, chin strap, visor, shiny | head
  face: eyes, nose, lips, eyebrows, cheeks, chin
  hand: fingers, thumb, fingernails, palm of a hand, wrist

person:
  man = male = men = gentleman: short hair, beard, stubble, moustache, broad shoulders, square jaw, receding hairline, suit, necktie, adult male face, short cropped hair, facial hair, collared shirt, dark jacket, heavy brows, greying hair, lined forehead, shirt and tie, weathered face, thick neck
  woman = female = lady: long hair, makeup, lipstick, earrings, dress, blouse, necklace, adult female face, shoulder-length hair, red lips, styled hair, eye makeup, slender neck, blonde hair, low neckline, flowing hair, arched eyebrows, smooth skin, brunette hair
  child = kid: small stature, round cheeks, big eyes, youthful face, playing, childlike face, gap-toothed grin
  baby = infant = toddler = newborn: chubby cheeks, bald head, tiny hands, baby clothes, crawling, lying down, big eyes, not standing, not walking, round chubby face, wispy hair, toothless smile, romper suit, plump little arms, bib, button nose, soft pink skin, large round head | cot, blanket
  elderly person = old person = senior: wrinkled face, grey hair, eyeglasses, walking stick
  athlete, player, ballplayer, runner, footballer: sports jersey, shorts, running, muscles | stadium, sports field
  cyclist, rider, motorcyclist: helmet, riding, handlebars | road
  swimmer, scuba diver, surfer: wetsuit, goggles, swimsuit | water
  soldier, police officer, firefighter, pilot, sailor: uniform, helmet, badge
  doctor, nurse, scientist: lab coat, scrubs, stethoscope | hospital, laboratory
  chef, waiter, butcher, baker: apron, white hat | kitchen, restaurant
  worker, builder, mechanic, engineer, farmer: overalls, hard hat, high-visibility vest | building site
  bride, groom: wedding dress, veil, suit | bouquet, wedding
child:
  boy: short hair, t-shirt, cap, shorts, tousled short hair, boyish grin, striped t-shirt, mop of hair, cheeky expression, narrow shoulders
  girl: long hair, ponytail, plaits, dress, hair ribbon, pink dress, fringe, hair bow, girlish smile, long hair on a small child, pastel clothes, rosy cheeks, narrow shoulders
face:
  happy = happiness = smiling: smile, laughing, raised cheeks, bared teeth
  sad = sadness: frown, crying, downturned mouth, lowered gaze
  angry = anger, disgust: furrowed brow, glaring, wrinkled nose, bared teeth
  surprise = surprised, fear: wide eyes, open mouth, raised eyebrows
clothing:
  shirt, blouse: shirt collar, buttons, cuff, long sleeves
  t shirt = tee = top, jersey, polo shirt, tank top: short sleeves, round neckline, cotton, printed design
  sweater = jumper = pullover, cardigan, sweatshirt, hoodie: knitted, long sleeves, ribbed cuffs, wool, hood
  coat, jacket, blazer, parka, raincoat, trench coat, lab coat, fur coat: long sleeves, lapel, zip, buttons, pocket
  suit, tuxedo, uniform: lapel, necktie, shirt collar, buttons
  dress, gown, kimono, sari, abaya, robe, cloak, poncho: long flowing hem, fitted waist, neckline, sleeveless, draped fabric
  skirt, miniskirt, sarong: pleated, waistband, flared hem
  trousers = trouser = pants, jeans, leggings, shorts, pyjamas = pajamas: two long legs of cloth, waistband, pocket, denim, belt
  swimsuit, bikini, swimming trunks, underwear, bra: thin straps, bare skin, stretchy fabric | beach
  sock, glove, mitten, scarf, shawl: knitted, wool, ribbed
  tie = necktie, bow tie: knot, silk, diagonal stripes | shirt collar, suit
  apron, bib, vest: strap, pocket, sleeveless
footwear:
  sneaker = trainer = running shoe: shoelaces, rubber sole, mesh, low cut
  boot, ankle boot, cowboy boot: high shaft, leather, thick sole, zip
  sandal, flip flop, slipper, clog: open toe, thin straps, buckle, flat sole
  high heel, loafer: pointed toe, leather, polished
headwear:
  cap, beanie, beret, bonnet, sombrero, cowboy hat, sun hat, turban, mortarboard: peak, knitted, straw
bag:
  handbag = purse, wallet: leather, clasp
  backpack = rucksack: shoulder straps, nylon, buckle
  suitcase = luggage, briefcase: hard shell, small wheels, telescopic handle, rectangular | airport
  plastic bag, shopping bag, paper bag, sack: crumpled, thin film, translucent, not zip, not pocket, not strap
