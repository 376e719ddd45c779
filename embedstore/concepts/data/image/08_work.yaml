# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

tools (thing):
  tool: [
    hammer, mallet, screwdriver, spanner = wrench, pliers, saw: a hand saw, chainsaw, circular saw,
    drill: a power drill, chisel, axe, pickaxe, crowbar, clamp, vice: a bench vice, angle grinder, soldering iron,
    blowtorch, trowel, shovel = spade, rake, hoe: a garden hoe, pitchfork, shears, sickle, paint roller, penknife,
    tweezers, tape measure, spirit level, callipers = calipers
    ]
  weapon: [sword, dagger, spear, pistol = handgun, rifle, cannon, missile]
  other: [
    tool, weapon, shield: a warrior's shield, ladder, lawn mower, watering can, hose, sprinkler, plough = plow, anvil,
    sandpaper, nail: a metal nail, screw, bolt: a steel bolt, hex nut, washer: a metal washer, rivets,
    chain: a metal chain, padlock, key: a door key, keyhole, needle, safety pin, spool, magnet, compass, binoculars,
    telescope, magnifying glass, lighter: a cigarette lighter, matches: a box of matches, cigarette, fire extinguisher,
    megaphone, stopwatch
    ]

industry (thing):
  machine: [
    lathe, milling machine, hydraulic press, robot arm, conveyor belt, generator: an electric generator, electric motor,
    pump: a mechanical pump, turbine, compressor, loom: a weaving loom, printing press, 3d printer, winch
    ]
  other: [
    machine = machinery, gears = cogs, pulley, piston, ball bearing, coil spring, drive shaft, valve: a pipe valve,
    pipes, pipeline, flange, gasket, duct, pressure gauge, control panel, fuse box,
    transformer: an electrical transformer, insulator, wiring, circuit board, microchip, capacitor, resistor,
    solder joint, connector: an electrical connector, heat sink, silicon wafer, assembly line, storage tank, smokestack,
    furnace, molten metal, boiler, oil rig, gantry, rebar, steel coil, warehouse racks, casting: a metal casting,
    machined part, screw thread, weld seam, insulation, sandbags, safety tape
    ]

defects (look):
  defect: [
    hairline crack, deep crack, scratch mark, dent: a dent in metal, chipped edge, corrosion, pinhole,
    burr: a burr on a metal edge, blistered paint, scorch mark, discolouration = discoloration, water stain, oil stain,
    leak: leaking liquid, warping, bent part, missing part, misaligned part, loose thread, frayed edge, crease,
    puncture, air bubble, contamination, scuff, spalling concrete, delamination, solder bridge, broken glass, smudge,
    fingerprint, residue, foreign object, soot
    ]
  other: [defect = damage]

medicine (thing):
  medical image: [
    x-ray = radiograph, ct scan, mri scan, ultrasound scan, mammogram, dermoscopy, endoscopy, retinal photograph,
    histology slide, blood smear, angiogram
    ]
  x-ray: [chest x-ray, dental x-ray]
  skin lesion: [
    skin mole = naevus = nevus, rash, blister, scab, ulcer, wart, pimple = acne, bruise, scar, wound, burn: a skin burn,
    nodule: a skin nodule, scaly plaque, birthmark, hives: hives on skin, insect bite
    ]
  other: [
    medical image, skin lesion,
    sutures, lungs, rib cage, spine: the bones of the spine, pelvis, joint: a joint between bones, brain,
    heart: an anatomical heart, liver, kidney, fracture: a bone fracture, lung opacity, pleural effusion, calcification,
    tumour = tumor, cyst, polyp, optic disc, mucosa, gums, cells: cells under a microscope, cell nuclei,
    red blood cells, bacteria, glands: glands in stained tissue, fatty tissue, fibrous tissue, necrosis,
    pink and purple stain, fluorescence, implant: a medical implant, pacemaker, catheter, chest drain, electrodes,
    ecg trace, bandage, sticking plaster, plaster cast, crutches, stretcher, hospital bed, drip stand, oxygen mask,
    stethoscope, syringe, scalpel, forceps, surgical drape, thermometer, pills, blister pack, dental braces,
    hearing aid, prosthesis, microscope, test tube, beaker, flask: a laboratory flask, petri dish, pipette, vial
    ]

medicine (look):
  other: [
    redness: redness of the skin, swelling, bleeding = blood, dry skin, sunburn, pores, body hair, dark pigment,
    uneven pigment, pale patch, pigment network, dots and globules, blue-white veil, radial streaks,
    ragged border: a lesion with a ragged border, sharp border: a lesion with a sharp border, blood vessels
    ]
