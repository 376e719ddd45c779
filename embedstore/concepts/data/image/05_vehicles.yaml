# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

vehicles (thing):
  vehicle: [
    car = automobile = motorcar, bus, truck = lorry, van, bicycle = bike, motorcycle = motorbike, train,
    tram = streetcar, boat = watercraft, aircraft, spacecraft, tractor, ambulance, camper van = motorhome, caravan,
    quad bike, golf cart, go-kart, snowmobile, rickshaw, carriage: a horse-drawn carriage, cart = wagon, sledge = sled,
    tricycle, unicycle, kick scooter, cable car: an aerial gondola cabin, chairlift, tank: a military tank,
    armoured vehicle, forklift, excavator = digger, bulldozer, crane: a construction crane, road roller,
    combine harvester, snowplough, hovercraft
    ]
  car: [
    saloon car = sedan, hatchback, estate car = station wagon, coupe, convertible: a convertible car, sports car,
    racing car, suv, jeep, taxi, limousine, police car, classic car, minivan
    ]
  bus: [double-decker, school bus, minibus, tour coach]
  truck: [
    pickup truck = pickup, articulated lorry = semi-trailer, dump truck, fire engine = fire truck, tow truck,
    refuse truck = garbage truck, tanker truck, delivery truck, cement mixer, flatbed truck, food truck, monster truck
    ]
  bicycle: [mountain bike, racing bike, tandem: a tandem bicycle]
  motorcycle: [scooter = moped, dirt bike]
  train: [
    locomotive, steam train, freight train, high-speed train, underground train = subway train, monorail,
    railway carriage
    ]
  boat: [
    ship, sailing boat = sailboat, yacht, speedboat = motorboat, rowing boat = rowboat, canoe, kayak, raft, dinghy,
    fishing boat = trawler, tugboat, barge, gondola, catamaran, houseboat, lifeboat, jet ski: a personal watercraft,
    submarine
    ]
  ship: [cargo ship = container ship, cruise ship = ocean liner, ferry, oil tanker, warship, tall ship, shipwreck]
  warship: [aircraft carrier]
  aircraft: [airplane = aeroplane = plane, helicopter, hot-air balloon, airship, drone: a flying drone, hang glider]
  airplane: [
    airliner = passenger jet, fighter jet, biplane, seaplane, glider: a glider in flight, propeller plane, private jet
    ]
  spacecraft: [rocket, space shuttle, satellite, space station]
  other: [vehicle, parachute, pram = stroller = pushchair, wheelchair, shopping trolley = shopping cart, wheelbarrow]

parts of vehicles (part):
  wheels: [alloy wheels, large wheels, two wheels, many wheels, spare wheel]
  other: [
    wheels, tyres = tires, spokes, handlebars, pedals, headlights, windscreen = windshield, bumper: a vehicle's bumper,
    grille: a radiator grille, number plate = license plate, side mirror, steering wheel, engine, exhaust pipe,
    trailer: a towed trailer, driver's cab, cargo, cockpit, fuselage, propeller, jet engine,
    tail fin: an aircraft's tail fin, landing gear, hull: a vessel's hull, deck: a vessel's deck, mast,
    sail: a canvas sail, rails = railway tracks: railway tracks, hubcap, tyre tread, tail lights, flashing lights,
    bonnet: a vehicle's bonnet, tailgate, mudguard = fender, spoiler: a rear spoiler, roof rack, sunroof, wipers,
    dashboard, speedometer, gear stick, seat belt, headrest, tinted windows, bodywork, glossy paintwork, chassis, axle,
    suspension spring, brake disc, fuel tank, tow bar, caterpillar tracks, gun turret, loader bucket, hydraulic arm,
    ladder rack, livery: a painted livery, racing stripes, destination sign, drive chain, kickstand, panniers, sidecar,
    swept wings, nose cone, rotor blades, winglet, jet bridge, exhaust plume, launch pad, prow: the prow of a vessel,
    stern: the stern of a vessel, rudder, anchor, oars, paddle, rigging, porthole, funnel: a vessel's smoke funnel,
    outboard motor, lifebuoy, mooring rope, gangway, shipping containers, overhead wires, pantograph, railway sleepers,
    railway signal, skid marks, tyre tracks
    ]
